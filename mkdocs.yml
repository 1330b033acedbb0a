site_name: bootjack
theme:
  name: readthedocs
nav:
  - index.md
  - Bootstrapping:
      - data.md
      - statistics.md
      - models.md
      - schemes.md
      - intervals.md
      - effects.md
      - choice.md
  - Bayes:
      - reading-a-prior.md
      - bayes-example.md
      - bayes.md
  - Schedules:
      - probability.md
      - schedules.md
      - coverage.md
      - gallery.md
  - Using it:
      - command.md
      - reports.md
      - saving.md
      - machines.md
      - coming-from.md
  - Reference:
      - benchmarks.md
      - accuracy.md
      - bayes-accuracy.md
      - format.md
      - architecture.md
      - reference.md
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
