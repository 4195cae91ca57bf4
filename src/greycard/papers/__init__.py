"""The two papers' tables and figures. Each study returns rows of statistics, with the published ones inside."""

STUDIES = {
    "cocoa-inputs": "cocoa_tables:inputs",
    "cocoa-combiners": "cocoa_tables:direct_combiners",
    "cocoa-stills": "cocoa_tables:stills",
    "cocoa-video": "cocoa_video:strategies",
    "cocoa-training-size": "cocoa_figures:training_size",
    "cocoa-sensitivity": "cocoa_figures:sensitivity",
    "cocoa-cardinality": "cocoa_figures:cardinality",
    "cocoa-cases": "cocoa_figures:cases",
    "cocoa-cost": "cocoa_video:cost",
    "multi-hypothesis": "multi_hypothesis:accuracy",
    "multi-hypothesis-adaptation": "multi_hypothesis:adaptation",
}
"""Each study's module and function, which are imported only when it is run."""
