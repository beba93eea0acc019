"""Classification of variant classes: MAF, Sequence Ontology (VEP, SnpEff, ICGC), ANNOVAR, COSMIC and common words."""

import re
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from methylhouse.ingest.table import normalize_column_name


class Severity(IntEnum):
    """The effect of a call on the protein, in increasing order.

    `UNKNOWN` ranks above the silent classes, so that an unrecognized term is never reported as harmless.
    """

    INTERGENIC = 0
    NONCODING = 1
    SYNONYMOUS = 2
    UNKNOWN = 3
    MISSENSE = 4
    IN_FRAME = 5
    TRUNCATING = 6


# A silent class must match a whole term, and takes precedence: nonsense_mediated_decay is not a nonsense mutation.
_SILENT_PATTERNS = frozendict(
    {
        Severity.INTERGENIC: (
            r"igr|intergenic(_region)?|intragenic|[35]_?(prime_)?flank(ing)?|flank(ing)?|(up|down)stream(_gene)?|"
            r"promoter|enhancer|(tf_binding_site|tfbs|regulatory(_region)?)(_ablation|_amplification)?|"
            r"conserved_intergenic"
        ),
        Severity.NONCODING: (
            r"(conserved_)?intron(ic)?|([35]_?(prime_?)?)?utr|utr_?[35](_prime)?|(nc|linc|lnc|mi|mature_mi)?rna|"
            r"ncrna_\w+|non_?coding(_transcript)?(_exon)?|nc_transcript|nmd_transcript|nonsense_mediated_decay|"
            r"targeted_region|splice_(site_|donor_)?region|splice_donor_5th_base|splice_polypyrimidine_tract|"
            r"5_prime_utr_premature_start_codon_gain|start_gained|sequence_feature|exon_variant"
        ),
        Severity.SYNONYMOUS: (
            r"(substitution_)?(coding_)?(silent|synonymous)(_(snv|snp|coding|substitution|start|stop))?|syn|"
            r"(stop|start)_retained"
        ),
    }
)
# The first that occurs anywhere in a term applies: nonframeshift contains frameshift.
_NONSYNONYMOUS_PATTERNS = frozendict(
    {
        Severity.IN_FRAME: r"non_?frame_?shift|in_?frame|codon_(insertion|deletion)|(^|_)[ip]td($|_)|tandem_dup",
        Severity.TRUNCATING: (
            r"nonsense|non_?stop|frame_?shift|out_?of_?frame|truncat|stop_?(gain|los[st]|codon)|"
            r"start_?(los[st]|codon)|translation_start|initiator_codon|de_novo_start|read_?through|"
            r"splice_?(site|acceptor|donor)|^(ess(ential)?_|canonical_)?splic(e|ing)(_variant|_mutation)?$|"
            r"transcript_ablation|exon_(loss|deleted)|fusion|^(fs|lof)$"
        ),
        Severity.MISSENSE: r"missense|non_?syn|non_?silent|protein_altering|rare_amino_acid|codon_change",
    }
)
_VARIANT_TYPE_PATTERN = (
    r"[sdtom]n[pv]|ins|del|indel|delins|sub|complex|(small_)?(insertion|deletion)(_of_\w+)?|"
    r"((single|multiple)_base_)?substitution(_\d\w+)?|point(_mutation)?|transition|transversion"
)
_TERM_SEPARATOR_PATTERN = r"[;,&+|/]|\\x3b"


def classify_variant(variant_class: str) -> Severity:
    """Return the highest severity among the terms of `variant_class`, such as `missense_variant&intron_variant`."""
    terms = filter(None, map(normalize_column_name, re.split(_TERM_SEPARATOR_PATTERN, variant_class)))
    return max(map(_classify_term, terms), default=Severity.UNKNOWN)


def classify_variants(variant_classes: pa.Array) -> NDArray[np.int8]:
    """Return the `Severity` of each of `variant_classes`. That of NULL is `UNKNOWN`."""
    encoded = pc.dictionary_encode(variant_classes.fill_null(""))
    severities = np.array(list(map(classify_variant, encoded.dictionary.to_pylist())), np.int8)
    return np.asarray(severities[encoded.indices.to_numpy()])


def is_variant_type(text: str) -> bool:
    """Test whether `text` describes the change to the DNA, such as SNP or DEL, and not its effect on the protein."""
    return bool(re.fullmatch(_VARIANT_TYPE_PATTERN, normalize_column_name(text)))


def _classify_term(term: str) -> Severity:
    for severity, pattern in _SILENT_PATTERNS.items():
        if re.fullmatch(f"(?:{pattern})(_variant|_mutation)?", term):
            return severity
    for severity, pattern in _NONSYNONYMOUS_PATTERNS.items():
        if re.search(pattern, term):
            return severity
    return Severity.UNKNOWN
