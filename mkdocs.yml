# `make docs` builds this. The hook adds the pages that live outside docs/, and renders the pictures.
site_name: opspec
site_description: Compile a YAML spec to a fused GPU image operator, and check it against its oracle.
strict: true
hooks: [tools/docs_hook.py]
watch: [README.md, CONTRIBUTING.md, AGENTS.md, .agents, generated, specs, tools/manual/pictures.yaml]

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Using operators:
      - python.md
      - fusion.md
      - pipelines.md
      - drop-ins.md
      - recipes.md
      - integrations.md
      - export.md
      - performance.md
  - Writing operators:
      - adding-an-operator.md
      - language.md
      - gate.md
      - The gate's checks: checks.md
  - Operators: # the hook appends a page for each spec
      - All operators: operators/index.md
      - operators/gallery.md
      - names.md
      - API: operators/api.md
      - By release: operators/release-notes.md
  - Releases: releases.md
  - Development:
      - architecture.md
      - contributing.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # the site fetches nothing from elsewhere
  icon: {logo: material/image-filter-center-focus}
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight, toc.integrate]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: indigo}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: indigo}
extra_css: [site.css]

plugins:
  - search:
      separator: '[\s\-_,.:()`/]+|(?<=[a-z0-9])(?=[A-Z][a-z])' # so that "blur" finds GaussianBlur and box_blur

markdown_extensions:
  - pymdownx.escapeall # as on GitHub, a backslash escapes any punctuation
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}
