site_name: mairl
site_description: Multi-agent inverse reinforcement learning whose answers can be checked
use_directory_urls: false  # so that the built site also opens from disk
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - Tutorials:
      - First steps: index.md
      - Refuting a conjecture: claims-tutorial.md
      - lessons.md
  - How to:
      - certify.md
      - feasible.md
      - priors.md
      - other-solvers.md
      - equilibria.md
      - markov-games.md
      - grids.md
      - sampling.md
      - logs.md
      - transfer.md
      - kinds.md
      - embeddings.md
      - conditions.md
      - explain.md
      - plots.md
  - Reference:
      - games.md
      - files.md
      - log-format.md
      - command-line.md
      - reference.md
      - catalogue.md
      - certificates.md
      - claims.md
      - strategies.md
      - performance.md
      - contributing.md
  - Theory and studies:
      - theory.md
      - guarantee.md
      - log-ranges.md
      - ledger.md
      - The repeated dilemma: repeated-dilemma.md
      - populations.md
