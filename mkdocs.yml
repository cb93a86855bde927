site_name: ncutws
theme: readthedocs
markdown_extensions: [tables, fenced_code]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - Guide:
      - segmenting.md
      - objects.md
      - cutouts.md
      - command.md
      - files.md
      - markers.md
      - migration.md
      - large-images.md
      - gpu.md
      - evaluation.md
      - testing.md
  - Methods:
      - default-method.md
      - deep-method.md
      - normalized-cut.md
      - stochastic.md
      - contours.md
  - glossary.md
  - api.md
  - architecture.md
  - benchmarks.md
