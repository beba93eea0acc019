"""Samples and patients as one wide table, on which conditions, covariates and strata are evaluated."""

from collections.abc import Iterable, Sequence

import duckdb

from methylhouse.warehouse import quoting, syntax_tree
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.variable_names import parse_factor
from methylhouse.warehouse.variables import FIELD_KEYS, STANDARD_COLUMNS, Variable, VariableResolver


class Subjects(VariableResolver):
    """One row per sample of a cohort, and one per patient without a sample."""

    def build_query(self, columns: Sequence[str] = (), where: str | None = None, assay: str | None = None) -> str:
        """Build the SQL for the standard columns and the variables `columns`, each under the requested name.

        Args:
            columns: Variables, in any spelling.
            where: A condition that the rows must match. It may refer to any variable as an identifier.
            assay: The assay whose aliquots give the technical variables.

        Raises:
            UnknownNameError: A variable does not exist.
            UsageError: `where` or an expression is not valid SQL.
        """
        condition = quoting.parse_condition(where) if where else "true"
        # A wildcard can read any standard field.
        if where and syntax_tree.has_unnamed_columns(f"SELECT {condition}"):
            self.input_keys.update(FIELD_KEYS.values())
        variables: dict[str, tuple[str, Variable]] = {}
        unresolved_names: list[str] = []
        self._collect_variables(
            [*columns, *quoting.list_column_references(condition)], assay, variables, unresolved_names
        )
        factor_names = [factor[0] for name, _ in variables.values() if (factor := parse_factor(name))]
        if unknown_names := [name for name in unresolved_names if name in (*columns, *factor_names)]:
            raise UnknownNameError("column", unknown_names[0], self.list_variables())

        sql = f"""SELECT p.*, s.* EXCLUDE (cohort, patient_id)
                  FROM main.patients p LEFT JOIN main.samples s USING (cohort, patient_id)
                  WHERE p.cohort = {quoting.quote_literal(self._cohort)}"""
        # The user's own `cohort` comes last, because the other variables read the warehouse's.
        own_cohort = variables.pop("cohort", None)
        stored = [(name, variable) for name, variable in variables.values() if not variable.references]
        projections = "".join(f", {variable.sql} AS {quoting.quote_identifier(name)}" for name, variable in stored)
        replacement = f" REPLACE ({own_cohort[1].sql} AS cohort)" if own_cohort else ""
        sql = f"SELECT b.*{replacement}{projections} FROM ({sql}) b"
        for name, variable in variables.values():
            if variable.references:
                sql = f"SELECT b.*, {variable.sql} AS {quoting.quote_identifier(name)} FROM ({sql}) b"
                self._validate_query(sql, quoting.quote_identifier(name), f"compute {name}", unresolved_names)
                self._validate_reference_level(sql, name, variable)
        sql = f"SELECT * FROM ({sql}) WHERE {condition}"
        if where:
            self._validate_query(sql, "*", f"apply the condition {where!r}", unresolved_names)
        return sql

    def list_profiled_samples(self, assay: str, where: str | None) -> list[str]:
        """Return the sorted IDs of the samples that have `assay` and match `where`.

        Raises:
            UsageError: There is no such sample.
        """
        sample_ids = self._connection.fetch_column(
            f"""SELECT sample_id FROM main.profiles WHERE cohort = ? AND assay = ?
                AND sample_id IN (SELECT sample_id FROM ({self.build_query(where=where, assay=assay)})) ORDER BY 1""",
            [self._cohort, assay],
        )
        if not sample_ids:
            matching = f" that matches {where}" if where else ""
            raise UsageError(f"Cohort {self._cohort} has no sample with {assay}{matching}.")
        return sample_ids

    def _collect_variables(
        self,
        names: Iterable[str],
        assay: str | None,
        variables: dict[str, tuple[str, Variable]],
        unresolved_names: list[str],
    ) -> None:
        """Add each name's spelling and variable to `variables` by lowercase name, after those that it refers to."""
        for name in names:
            if name.lower() in variables:
                continue
            if variable := self.resolve_variable(name, assay):
                self._collect_variables(variable.references, assay, variables, unresolved_names)
                variables[name.lower()] = name, variable
            elif name.lower() not in STANDARD_COLUMNS:
                unresolved_names.append(name)

    def _validate_reference_level(self, sql: str, name: str, variable: Variable) -> None:
        if variable.reference_level is not None:
            levels = self._connection.fetch_column(f"SELECT DISTINCT {quoting.quote_identifier(name)} FROM ({sql})")
            if variable.reference_level not in levels:
                raise UnknownNameError(
                    f"value of {variable.references[0]}", variable.reference_level, filter(None, levels)
                )

    def _validate_query(self, sql: str, column: str, action: str, unresolved_names: Sequence[str]) -> None:
        # Fetched first: an error aborts a writer's transaction, after which no query runs.
        valid_names = self.list_variables() if unresolved_names else []
        try:
            self._connection.fetch_rows(f"SELECT count({column}) FROM ({sql})")
        except duckdb.Error as error:
            if unknown_names := [name for name in unresolved_names if f'column "{name}" not found' in str(error)]:
                raise UnknownNameError("column", unknown_names[0], valid_names) from None
            raise UsageError(f"Cannot {action}: {quoting.summarize_error(error)}") from None
