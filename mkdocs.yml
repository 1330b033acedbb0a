site_name: bootjack
theme:
  name: readthedocs
nav:
  - index.md
  - Estimate:
      - statistics.md
      - experiments.md
      - metrics.md
      - functions.md
      - models.md
      - families.md
      - effects.md
      - steps.md
      - causal.md
      - study.md
      - panels.md
      - quantiles.md
      - choice.md
      - sparse.md
  - Describe the data:
      - data.md
      - large.md
      - formulas.md
      - design.md
      - schemes.md
  - Report:
      - intervals.md
      - tests.md
      - reports.md
      - saving.md
  - Read it as Bayes:
      - reading-a-prior.md
      - bayes.md
      - likelihoods.md
  - Simulate and check:
      - probability.md
      - schedules.md
      - coverage.md
      - gallery.md
  - Run it:
      - command.md
      - machines.md
      - coming-from.md
  - Look up:
      - reference.md
      - methods.md
      - limits.md
      - format.md
      - accuracy.md
      - bayes-accuracy.md
      - benchmarks.md
      - architecture.md
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.arithmatex:
      generic: true
extra_javascript:
  - https://cdnjs.cloudflare.com/ajax/libs/mathjax/3.2.2/es5/tex-mml-chtml.min.js
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
