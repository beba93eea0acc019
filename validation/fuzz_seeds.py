"""The simulated inputs that `validation.fuzz` mutates, by kind. In a table, `|` separates cells. A list is JSON."""

from methylhouse.ingest.options import ADDRESSES_KIND, CLINICAL_KIND, SAMPLE_SHEET_KIND
from methylhouse.warehouse.assays import COPY_NUMBER, EXPRESSION, METHYLATION, MUTATIONS
from tests.support.arrays import SimulatedDesign

GTF = """##description: GRCh38
chr1|H|gene|100|900|.|-|.|gene_id "ENSG01.2"; gene_name "AR";
chr1|H|transcript|100|700|.|+|.|gene_id "ENSG02.2"; gene_name "RB1";"""
BED = "chr1|0|500|Enh\nchr1|600|900|Enh\nchr2|10|90|Tss\nchr2|100|900|Tss"

IDAT_DESIGN = SimulatedDesign()  # the seeds of the kind idat are its arrays

SEED_TABLES = frozendict(
    {
        METHYLATION.name: (
            "probe|TCGA-AA-0001-01A|TCGA-AA-0002-11A\ncg00000029|0.1|0.9\ncg00000108|NA|0.25\ncg00000109|0.5|1",
            "cg00000029|0.1\ncg00000108|NA\ncg00000109|0.5",
            "ID_REF|A|Detection Pval|B|Detection Pval\ncg00000029|0.1|0|0.9|0.5\ncg00000108|0.3|0|0.2|0",
            "ID_REF|A Methylated Signal|A Unmethylated Signal\ncg00000029|100|900\ncg00000108|3000|20",
            "sample|cg00000029|cg00000108|cg00000109\nS1|0.1|0.2|0.3\nS2|0.4|0.5|0.6",
            '!Series_title|"x"\n!Sample_title|"a"|"b"\n!Sample_geo_accession|"GSM1"|"GSM2"\n'
            '!Sample_characteristics_ch1|"age: 50"|"age: 61"\n!series_matrix_table_begin\n"ID_REF"|"GSM1"|"GSM2"\n'
            '"cg00000029"|0.1|0.2\n"cg00000108"|0.3|0.4\n!series_matrix_table_end',
        ),
        EXPRESSION.name: (
            "gene|S1|S2\nTP53|100|2000\nAR|0|35\nMYC|512|7",
            "# gene-model: GENCODE v36\ngene_id|gene_name|gene_type|unstranded|tpm_unstranded\nN_unmapped|||5|\n"
            "ENSG00000141510.1|TP53|protein_coding|100|1.5\nENSG00000169083.1|AR|protein_coding|2000|30.25",
            "Name|Length|EffectiveLength|TPM|NumReads\nENSG00000141510|900|700.5|10.5|100\nENSG00000169083|90|70|2|8",
            "ENSG00000141510.1|100\nENSG00000169083.1|2000\n__no_feature|7",
        ),
        MUTATIONS.name: (
            "#version 2.4\nHugo_Symbol|Chromosome|Start_Position|Reference_Allele|Tumor_Seq_Allele2|"
            "Variant_Classification|Tumor_Sample_Barcode|FILTER|NCBI_Build\n"
            "TP53|17|7577120|C|T|Missense_Mutation|S1|PASS|37\nAPC|5|112175000|C|-|Frame_Shift_Del|S2|oxog|37",
            "sample|gene|chrom|start|Tumor_Sample_Barcode|effect\nS1|AR|chrX|66|S1-a|missense_variant\nS2|||-1||",
            "Chr|Start|Ref|Alt|Func.refGene|Gene.refGene|ExonicFunc.refGene|AAChange.refGene\n"
            "1|1|C|T|exonic|TP53|stopgain|TP53:NM_1:p.R2X\n1|2|C|T|splicing|APC;AR|.|.",
            "icgc_mutation_id|icgc_sample_id|chromosome|chromosome_start|consequence_type|gene_affected\n"
            "MU1|SA1|17|5|missense_variant|ENSG1\nMU1|SA1|17|5|intron_variant|ENSG2",
        ),
        COPY_NUMBER.name: (
            "Sample|Chromosome|Start|End|Num_Probes|Segment_Mean\nS1|1|100|9000|12|0.5\nS1|23|5|700|3|-1.2\nS2|1|1|900|4|0",
            "GDC_Aliquot|Chromosome|Start|End|Copy_Number\nA|chr1|100|9000|4\nA|chr2|5|700|0",
            "sample|chr|startpos|endpos|nMajor|nMinor\nS1|1|100|9000|2|1\nS2|X|5|700|1|0",
            "Gene Symbol|Locus ID|Cytoband|S1|S2\nTP53|7157|17p13.1|-0.5|0.2\nAR|367|Xq12|NA|3.6",
            "Hugo_Symbol|Entrez_Gene_Id|Sample_Id|Value\nTP53|7157|S1|-2\nAR|367|S1|1\nAR|367|S2|0",
            "gene_id|gene_name|chromosome|start|end|copy_number|min_copy_number\nENSG01.2|AR|chrX|1|900|3|2",
        ),
        CLINICAL_KIND: (
            "patient|age|sex|stage|os_days|os_event\nP1|61|male|Stage IIB|1200|1\nP2|48.5|F|III|30|0\nP3|NA|f|I|5|0",
            "#Patient|Months|Status\n#STRING|NUMBER|STRING\nPATIENT_ID|OS_MONTHS|OS_STATUS\nP1|12.5|1:DECEASED\n"
            "P2|3|0:LIVING",
            "Patient ID|Date of diagnosis|Date of death|Last follow-up|Vital status\n"
            "P1|2015-01-20|2017-03-14||Dead\nP2|2016-05-30||2020-01-15|Alive",
            "bcr_patient_barcode|vital_status|days_to_death|days_to_last_followup|gleason_score\n"
            "TCGA-AA-0001|Dead|400|[Not Available]|7\nTCGA-AA-0002|Alive|'--|900|3+4",
        ),
        SAMPLE_SHEET_KIND: (
            "sample|patient|tissue|purity\nS1|P1|tumor|0.8\nS2|P1|normal|\nS3|P2|metastasis|0.35",
            "[Header]\nDate|x\n[Data]\nSample_Name|Sentrix_ID|Sentrix_Position\nS1|209990000001|R01C01\n"
            "S2|209990000001|R02C01",
            "File ID|File Name|Case ID|Sample ID|Sample Type\nf1|a.txt|TCGA-AA-0001|TCGA-AA-0001-01A|Primary Tumor",
            [
                {
                    "file_id": "f1",
                    "file_name": "a.txt",
                    "associated_entities": [{"entity_submitter_id": "TCGA-AA-0001-01A", "case_id": "c1"}],
                }
            ],
        ),
        ADDRESSES_KIND: (
            "Probe_ID|M|U|col\ncg01_TC11|11|12|R\ncg02_BC21|NA|13|2\nctl_14|NA|14|2",
            "[Assay]\nIlmnID|AddressA_ID|AddressB_ID|Color_Channel\ncg01_TC11|11|12|Grn\ncg02_BC21|13||\n"
            "[Controls]|||\n14|NEGATIVE|Red|Negative 1",
            "Address|Type|Color_Channel|Name\n14|NEGATIVE|Red|Negative 1\n15|STAINING|-99|DNP",
            "Probe_ID|maskUniq|M_general\ncg01_TC11|M_nonuniq|TRUE\ncg02_BC21|M_SNP|FALSE",
        ),
        "probes": (
            "[Assay]\nIlmnID|Genome_Build|CHR|MAPINFO|Relation_to_UCSC_CpG_Island\ncg00000029|37|16|53468112|N_Shore\n"
            "cg02|37|X|900|\n[Controls]\n1|STAINING",
            "CpG_chrm|CpG_beg|CpG_end|Probe_ID\nchr16|53434199|53434201|cg00000029\nNA|NA|NA|cg02",
        ),
        "gene-spans": (GTF, "chr1|99|900|AR\nchr2|99|900|RB1", "gene|chrom|start|end\nAR|X|100|900\nRB1|13|5|70"),
        "tss": (
            GTF,
            "585|NM_1|chr1|+|99|900|99|900|1|99,|900,|0|AR|cmpl|cmpl|0,\n585|NM_2|chr2|-|9|90|9|90|1|9,|90,|0|RB1|a|a|0,",
            "chr1|99|900|AR|0|+\nchr2|99|900|RB1|0|-",
            "gene|chrom|start|end|strand\nEGFR|7|55086725|55275031|+\nTP53|17|7571720|7590868|-1",
        ),
        "genes": (GTF, "hgnc_id|symbol|prev_symbol|entrez_id\nHGNC:1|SEPTIN9|SEPT9, MSF|10801\nHGNC:2|TP53||7157"),
        "islands": (BED, "#bin|chrom|chromStart|chromEnd\n9|chr7|55018448|55020412", "585|chr7|5|90|CpG: 11|1"),
        "cytobands": ("chr1|0|2300000|p36.33|gneg\nchr1|2300000|248956422|q44|gneg",),
        "regions": (BED, "probe_id|state|domain\ncg01|a;b|PMD\ncg02||HMD"),
        "network": (
            "gene_a|gene_b|score\nTP53|MDM2|0.95\nKRAS|BRAF|0.8",
            "protein1|protein2|combined_score\n9606.ENSP1|9606.ENSP2|950",
            "#string_protein_id|preferred_name\n9606.ENSP1|AR",
        ),
        "gene-sets": (
            "SET_A|first set|TP53|MYC\nCell cycle|R-HSA-1|RB1",
            "SET_A|TP53|MYC|EGFR\nSET_B|BRCA1|BRCA2",
            "term|gene\nSET_A|TP53\nSET_A|MYC",
        ),
        "mask": (
            "cg00000029\ncg00000108",
            "Probe_ID|mask|M_general\ncg00000029|M_a|TRUE\ncg00000108|M_b|FALSE",
            "probe_id|CpG_rs|SBE_rs\ncg01|rs1|\ncg02||",
        ),
        "cell-types": ("probe|B|T|pos\ncg00000029|0.1|0.95|500\ncg00000108|0.85|0.2|900",),
        "model": ("feature|coefficient\ncg00000029|-1.5\nTP53|2.125",),
    }
)
