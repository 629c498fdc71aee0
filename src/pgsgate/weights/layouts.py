"""What each tool calls its columns. Names are compared in lower case, with `_` for a space."""

import re
from dataclasses import dataclass, field

# Role: the names that mean it in any file. Of several in one file, the first listed is taken
# if it is the PGS Catalog's or the role is `id`; otherwise the user is asked.
ROLES = {
    "id": "rsid rs_id rs_number snp snpid snp_id sid markername marker variant_id id",
    "chrom": "chr_name chr chrom chromosome",
    "position": "chr_position pos position bp genpos base_pair_location",
    "effect_allele": "effect_allele effectallele ea risk_allele",
    "other_allele": "other_allele otherallele oa nea non_effect_allele noneffect_allele",
    "ref": "ref reference_allele",
    "alt": "alt",
    "weight": "effect_weight weight beta effect effect_size log_odds_ratio log_or logor",
    "ratio": "or hr odds_ratio hazard_ratio",
    "weight_0": "dosage_0_weight weight_0",
    "weight_1": "dosage_1_weight weight_1",
    "weight_2": "dosage_2_weight weight_2",
    "frequency": "allelefrequency_effect effect_allele_frequency eaf",
    "dominant": "is_dominant dominant",
    "recessive": "is_recessive recessive",
    "effect_type": "effect_type inheritance inheritance_model mode_of_inheritance genetic_model",
    "model": "model mode",  # may as well name a score, so only what `effect_type` knows counts
    "haplotype": "is_haplotype",
    "diplotype": "is_diplotype",
    "interaction": "is_interaction",
    "criteria": "inclusion_criteria",
    "unscorable": "unscorable",
    "indel_type": "indel_type",
    "provisional_ref": "provisional_ref?",
    "accession": "accession pgs_id",
    "weight_type": "weight_type",
    "other_id": "variant_id",
    "test": "",
    "hm_chrom": "hm_chr",
    "hm_position": "hm_pos",
    "hm_id": "hm_rsid",
    "hm_other_allele": "hm_inferotherallele",
}

# Beside a GWAS's own `beta`, such a column holds what a method has made of it.
REWEIGHTED = re.compile(
    r"(?!.*(^|[_.])(se|sd|var|std|stderr|err|error|ci|lower|upper|l95|u95|p|type|gwas|raw)([_.]|$))"
    r"(?=.*(beta|weight|effect|eff\b|mean))"
    r".*(auto|inf\b|inf_|grid|post|pst|adj|shr[iu]nk|final|best|est\b|ldpred|lasso|prs|pgs|bayes).*"
)

# In a table with no column of weights by a name above, each of these is one score.
SCORE_COLUMN = re.compile(r"o?pgs\d+.*|(score|prs)_?\d.*|score_.+")


@dataclass(frozen=True)
class Layout:
    """A tool's own names. `A1` is the effect allele only where a layout says so."""

    name: str
    has: str  # it is known by having all of these
    roles: dict[str, str] = field(default_factory=dict)  # these replace those of ROLES
    only: str | None = None  # if given: a pattern that every further column must match


_A1 = {"effect_allele": "a1", "other_allele": "a2"}

LAYOUTS = (
    Layout(
        "pgsgate",
        "line rsid chrom position effect_allele weight weight_0 unscorable",
        {"frequency": "frequency"},
    ),
    Layout("PGS Catalog", "effect_allele effect_weight"),
    Layout("PGS Catalog", "effect_allele dosage_0_weight"),
    Layout("CanRisk", "reference_allele effect_allele log_odds_ratio"),
    Layout(
        "LDpred",
        "sid nt1 nt2",
        {
            "effect_allele": "nt1",
            "other_allele": "nt2",
            "weight": "ldpred_beta ldpred_inf_beta ldpred_fast_beta updated_beta upd_beta",
        },
    ),
    Layout("LDpred2", "chr pos a0 a1", {"effect_allele": "a1", "other_allele": "a0"}),
    Layout(
        "SBayesR",
        "a1 a2 a1effect",
        {**_A1, "id": "name snp", "weight": "a1effect", "frequency": "a1frq"},
    ),
    Layout("SBayesRC", "snp a1 beta pip", _A1),
    Layout(
        "BOLT-LMM",  # whose GENPOS is in Morgans
        "bp genpos allele0 allele1",
        {
            "position": "bp",
            "effect_allele": "allele1",
            "other_allele": "allele0",
            "frequency": "a1freq",
        },
    ),
    Layout(
        "SAIGE",
        "allele1 allele2 af_allele2 tstat",
        {
            "id": "rsid markerid snpid",
            "effect_allele": "allele2",
            "other_allele": "allele1",
            "frequency": "af_allele2",
        },
    ),
    Layout("fastGWA", "chr snp pos a1 a2 n af1", {**_A1, "frequency": "af1"}),
    Layout(
        "REGENIE",
        "genpos allele0 allele1",
        {
            "effect_allele": "allele1",
            "other_allele": "allele0",
            "frequency": "a1freq",
            "test": "test",
        },
    ),
    Layout(
        "plink2",
        "id a1 obs_ct",
        {"effect_allele": "a1", "other_allele": "omitted", "frequency": "a1_freq", "test": "test"},
    ),
    Layout(
        "PLINK association",
        "snp chr bp a1 p",
        {**_A1, "test": "test"},
        only="a2|or|beta|se|f_a|f_u|chisq|l95|u95|test|nmiss|stat",
    ),
    Layout("PRS-CS input", "snp a1 a2", _A1, only="beta|or|se|p"),
    Layout("GenoPred", "snp a1 a2", _A1, only="score_.+"),
)

_CELLS = {
    "chrom": r"(chr)?(\d[\d.,e+]*|X)",
    "id": r"\S*[a-z:]\S*",
    "position": r"\d[\d.,e+\s]*",
    "effect_allele": "[ACGT]+",
    "other_allele": "[ACGT]+",
    "weight": r"[-−+\d.,e]*|nan?|-?inf",
}

# Files with no header, known by the shape of their first row.
HEADERLESS = (
    ("PRS-CS", _CELLS),
    ("PRS-CS", {role: cell for role, cell in _CELLS.items() if role != "chrom"}),
    ("plink --score", {role: _CELLS[role] for role in ("id", "effect_allele", "weight")}),
)

KNOWN_NAMES = {
    *" ".join(ROLES.values()).split(),
    *" ".join(" ".join([layout.has, *layout.roles.values()]) for layout in LAYOUTS).split(),
}


def normal(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


def is_known(name: str) -> bool:
    return normal(name) in KNOWN_NAMES


def layout_of(names: set[str]) -> Layout:
    for layout in LAYOUTS:
        has = set(layout.has.split())
        if has <= names and all(re.fullmatch(layout.only or ".*", n) for n in names - has):
            return layout
    return Layout("table", "")
