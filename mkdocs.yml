site_name: parsicnv
site_description: DNA copy-number changes in arrays and sequencing data
site_dir: target/site
strict: true
exclude_docs: |
  *.py
  *.rs

extra_css: [tables.css]
theme:
  name: readthedocs
  # The pages load nothing from other hosts.
  highlightjs: false

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            show_source: false
            show_root_heading: true
            show_root_full_path: false
            heading_level: 3
            docstring_options: { warn_missing_types: false }

nav:
  - index.md
  - installing.md
  - Guides:
      - guides/arrays.md
      - guides/panels.md
      - guides/shallow-genomes.md
      - guides/tumour.md
      - guides/family.md
      - guides/cohort.md
      - moving.md
      - quality.md
      - glossary.md
  - Reference:
      - inputs.md
      - coverage.md
      - reference.md
      - samples.md
      - results.md
      - exports.md
      - plots.md
      - analysis.md
      - cohorts.md
      - api.md
      - limits.md
  - Methods:
      - choosing.md
      - default-caller.md
      - alleles.md
      - higher-order-hmm.md
      - bayesian-hmm.md
      - change-points.md
      - plant-study.md
      - cell-lines.md
  - Figures:
      - accuracy.md
      - speed.md
  - architecture.md
