title: Identifying wood from images
author: the woodlib contributors
copyright: ""
only_build_toc_files: true
exclude_patterns: [".*", "_build", "**/__pycache__"]

# For a plain `jupyter-book build`. `woodlib book` runs the chapters itself, through papermill.
execute:
  execute_notebooks: force
  timeout: -1
  run_in_temp: true

parse:
  myst_enable_extensions: [amsmath, attrs_block, colon_fence, deflist, dollarmath]

latex:
  use_jupyterbook_latex: false

sphinx:
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.napoleon, woodlib.site.extension]
  config:
    include_patterns: ["book/**", "notebooks/**"]
    default_role: code
    autodoc_member_order: bysource
    myst_heading_anchors: 3
    nb_execution_raise_on_error: true
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    mathjax_path: tex-svg-full.js
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_context: {default_mode: light}
    html_show_copyright: false
    # Summaries are fetched, which browsers forbid for a site opened from a folder.
    html_show_search_summary: false
    html_theme_options:
      home_page_in_toc: true
      use_download_button: true
      search_bar_text: Search the book
      # With the default, the sidebar button is dead on a phone.
      navbar_persistent: []
