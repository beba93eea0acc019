"""The classification of the variant classes of each vocabulary."""

from methylhouse.ingest.formats.variant_classes import Severity, classify_variant

NONSYNONYMOUS_CLASSES = """
    Missense_Mutation|Nonsense_Mutation|Nonstop_Mutation|Frame_Shift_Del|In_Frame_Ins|Splice_Site|Translation_Start_Site
    De_novo_Start_OutOfFrame|Start_Codon_SNP|Stop_Codon_Del|ITD|FLT3-ITD|Fusion|nonsynonymous SNV|splicing|startloss
    stopgain|stoploss|nonframeshift deletion|frameshift substitution|exonic;splicing|splice_donor_variant|start_lost
    splice_acceptor_variant&intron_variant|intron_variant,missense_variant|stop_gained;NMD_transcript_variant
    disruptive_inframe_deletion|initiator_codon_variant|transcript_ablation|exon_loss_variant|protein_altering_variant
    NON_SYNONYMOUS_CODING|SPLICE_SITE_DONOR|CODON_DELETION|Substitution - Missense|Deletion - In frame|ess_splice"""
SILENT_CLASSES = """
    Silent|Intron|IGR|3'UTR|5'Flank|RNA|lincRNA|Splice_Region|Targeted_Region|synonymous SNV|UTR5|ncRNA_splicing
    upstream;downstream|intronic|splice_region_variant&synonymous_variant|3_prime_UTR_variant|stop_retained_variant
    5_prime_UTR_premature_start_codon_gain_variant|splice_donor_5th_base_variant|splice_donor_region_variant
    non_coding_transcript_exon_variant|intergenic_region|exon_variant|SPLICE_SITE_REGION|SYNONYMOUS_CODING
    Substitution - coding silent|TF_binding_site_variant|intron_variant+NMD_transcript_variant"""
UNKNOWN_CLASSES = "SNP|DEL|exonic|CODING|coding_sequence_variant|intron_variant&new_term|not silent|7"


def classify_all(text):
    return {name: classify_variant(name) for line in text.strip().splitlines() for name in line.strip().split("|")}


def test_protein_changing_classes():
    assert [
        name for name, severity in classify_all(NONSYNONYMOUS_CLASSES).items() if severity <= Severity.UNKNOWN
    ] == []


def test_silent_classes():
    assert [name for name, severity in classify_all(SILENT_CLASSES).items() if severity >= Severity.UNKNOWN] == []


def test_unrecognized_term_is_not_silent():
    assert set(classify_all(UNKNOWN_CLASSES).values()) == {Severity.UNKNOWN}
