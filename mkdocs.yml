site_name: Maskwright
site_dir: build/site
strict: true
# So that the built pages can be opened from a folder, with no server.
use_directory_urls: false
hooks: [docs/site_hooks.py]
exclude_docs: |
  *.py
  __pycache__/
not_in_nav: |
  /licence.*
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer]
extra_css: [site.css]
markdown_extensions:
  - pymdownx.highlight: {pygments_lang_class: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            allow_inspection: false
            filters: ["!^_", "!^args$"]
            heading_level: 3
            inherited_members: true
            line_length: 90
            members_order: source
            separate_signature: true
            show_bases: false
            show_labels: false
            show_overloads: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Home: index.md
  - tutorial.md
  - Guides:
      - guides/extract.md
      - guides/label.md
      - guides/image.md
      - guides/tools.md
      - guides/database.md
      - guides/web-page.md
      - guides/serve.md
      - guides/own-loop.md
  - coming-from.md
  - troubleshooting.md
  - Running a model:
      - reference/generation.md
      - reference/extracting.md
      - reference/right-answers.md
      - reference/running-work.md
      - reference/budget.md
      - reference/trace.md
      - reference/command-line.md
      - reference/batch.md
      - reference/remote.md
  - Constraints:
      - reference/python-types.md
      - reference/json-schema.md
      - reference/quotes.md
      - reference/regex.md
      - reference/grammars.md
      - reference/sql.md
      - reference/python.md
      - reference/lark-dialects.md
      - reference/composition.md
      - reference/tool-calls.md
      - reference/structural-tags.md
  - Masks and stacks:
      - reference/matchers.md
      - reference/vocabularies.md
      - reference/limits.md
      - reference/stacks.md
      - reference/transformers.md
      - reference/vllm.md
      - reference/sglang.md
      - reference/llama-cpp.md
      - reference/mlx.md
      - reference/outlines.md
  - reference/api.md
  - measurements.md
  - architecture.md
  - CONTRIBUTING.md
