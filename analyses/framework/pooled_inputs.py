"""Several cohorts presented as one `Inputs`, for the analyses that pool them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import StringArray
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.framework.categories import format_level
from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import Inputs, RunContext
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.qualified_ids import qualify_id, qualify_id_columns, split_id


class PooledInputs(Inputs):
    """The samples of several cohorts, in the order of the cohorts. Every sample and patient ID is qualified.

    A variable that only some cohorts have is missing in the others. `cohort` is always the warehouse's cohort.
    """

    def __init__(self, members: Sequence[Inputs]) -> None:
        """Pool `members`, which share their sample selection, and which record what is read from each cohort."""
        first = members[0]
        super().__init__(first._connection, first._definitions, first.cohort, first._where, first._tissue, RunContext())
        self._members = {member.cohort: member for member in members}
        for member in members:
            member.steps = self.steps

    def read_cohort_labels(self, sample_ids: Iterable[str]) -> StringArray | None:
        """Return the cohort of each of `sample_ids`, or None if all are of one cohort."""
        labels = np.array([split_id(sample_id)[0] for sample_id in sample_ids], dtype=object)
        return labels if len(set(labels)) > 1 else None

    def list_omitted_arrays(self) -> set[str]:
        """Return the samples whose array failed quality control, and record the step of each cohort that has any."""
        return {
            qualify_id(name, sample_id)
            for name, member in self._members.items()
            for sample_id in member.list_omitted_arrays()
        }

    def has_attribute(self, name: str) -> bool:
        """Return whether any cohort has the column `name`."""
        return sum(member.has_attribute(name) for member in self._members.values()) > 0

    def find_technical_column(self, name: str) -> str | None:
        """Return the first cohort's column that holds the technical variable `name`, if any."""
        return next(filter(None, [member.find_technical_column(name) for member in self._members.values()]), None)

    @property
    def endpoints(self) -> Sequence[str]:
        """The survival endpoints of any cohort."""
        return sorted({endpoint for member in self._members.values() for endpoint in member.endpoints})

    def resolve_endpoint(self, endpoint: str | None, *defaults: str) -> str | None:
        """Return `endpoint` or, if it is None, the first of `defaults` that any cohort has."""
        for name in [endpoint] if endpoint else defaults:
            if sum(name in member.endpoints for member in self._members.values()):
                return name
        return super().resolve_endpoint(endpoint)

    def read_platforms(self, assay: str) -> pd.Series:
        """Read the platform of each sample that has `assay`, indexed by sample."""
        return pd.concat(
            member.read_platforms(assay).rename(index=partial(qualify_id, name))
            for name, member in self._members.items()
        )

    def list_profiled_samples(self, assay: str) -> list[str]:
        """Return the IDs of all samples that have `assay`."""
        return list(self.read_platforms(assay).index)

    def open_matrix(self, assay: str, samples: Iterable[str], *, shared: bool = True) -> Matrix:
        """Open the cohorts' matrices side by side: on the features that all have if `shared`, else that any has."""
        sample_ids = list(samples)
        ids = pd.DataFrame(map(split_id, sample_ids), columns=["cohort", "sample_id"])
        parts = [
            (self._members[name].open_matrix(assay, rows.sample_id, shared=shared), rows.index.to_numpy())
            for name, rows in ids.groupby("cohort")
        ]
        matrix = Matrix.from_parts(parts, sample_ids, shared=shared)
        for transform in self._matrix_transforms:
            matrix = transform(matrix)
        return matrix

    def run_query(
        self,
        sql: str,
        *,
        reads: Iterable[Dependency],
        frames: Mapping[str, pd.DataFrame] = frozendict(),
        **parameters: Any,
    ) -> pd.DataFrame:
        """Run a query once or, if it has `$cohort`, for each cohort, and concatenate the rows."""
        if "$cohort" not in sql:
            return super().run_query(sql, reads=reads, frames=frames, **parameters)
        dependencies = list(reads)
        results = (
            qualify_id_columns(member.run_query(sql, reads=dependencies, frames=frames, **parameters), name)
            for name, member in self._members.items()
        )
        return pd.concat(results, ignore_index=True)

    def _fetch_samples(
        self, assays: Sequence[str], columns: Sequence[str], fields: Iterable[str], condition: str
    ) -> pd.DataFrame:
        columns, fields = list(dict.fromkeys(columns)), list(fields)
        frames, errors = [], []
        for name, member in self._members.items():
            column_errors = {}
            try:
                rows = member._fetch_samples(assays, columns, fields, condition)
            except UsageError:
                column_errors = _find_column_errors(member, assays, columns)
                known_columns = [column for column in columns if column not in column_errors]
                rows = member._fetch_samples(assays, known_columns, fields, condition)
            rows = rows.assign(**{column: name for column in ["cohort", *columns] if column.lower() == "cohort"})
            self.omitted_patients.update(qualify_id(name, patient_id) for patient_id in member.omitted_patients)
            frames.append(qualify_id_columns(rows, name))
            errors.append(column_errors)
        for column in columns:
            if all(column in column_errors for column_errors in errors):
                raise errors[0][column]
        pooled = pd.concat(frames, ignore_index=True)
        for column in columns:
            pooled[column] = _unify_type(pooled[column], [rows[column] for rows in frames if column in rows])
        return pooled


def _find_column_errors(member: Inputs, assays: Sequence[str], columns: Sequence[str]) -> dict[str, UsageError]:
    """Return the error of each of `columns` that cannot be read from `member`."""
    errors = {}
    for column in columns:
        try:
            member._fetch_samples(assays, [column], (), "")
        except UsageError as error:
            errors[column] = error
    return errors


def _unify_type(values: pd.Series, parts: Sequence[pd.Series]) -> pd.Series:
    """Give `values`, the concatenation of `parts`, one type. Codes are a quantity if they are one in any cohort."""
    parts = [part for part in parts if part.count()]
    if not parts:
        return values
    if pd.api.types.infer_dtype(values.astype(object).dropna()).startswith("mixed") and not all(
        pd.api.types.is_numeric_dtype(part.astype(object).dropna().infer_objects()) for part in parts
    ):
        return values.astype(object).map(format_level, na_action="ignore")
    if all(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        levels = sorted(set(values.dropna()))
        if parts[0].cat.ordered:  # the reference level comes first
            levels = list(dict.fromkeys([parts[0].cat.categories[0], *levels]))
        return values.astype(object).astype(pd.CategoricalDtype(levels, ordered=parts[0].cat.ordered))
    is_quantity = any(pd.api.types.is_numeric_dtype(part) for part in parts)
    return values.astype(float) if is_quantity and not pd.api.types.is_numeric_dtype(values) else values
