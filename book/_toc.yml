format: jb-book
root: book/intro
parts:
  - caption: Wood
    chapters:
      - file: notebooks/01_wood_and_your_collection
      - file: notebooks/02_preparing_images
  - caption: Texture
    chapters:
      - file: notebooks/03_local_phase_quantization
      - file: notebooks/04_one_plane_or_three
      - file: notebooks/05_seeing_the_errors
      - file: notebooks/06_taxonomy_and_cost
      - file: notebooks/07_leave_k_trees_out
  - caption: Keypoints
    chapters:
      - file: notebooks/08_sift_and_resolution
      - file: notebooks/09_bag_of_features
      - file: notebooks/10_what_the_forest_looks_at
  - caption: Beyond
    chapters:
      - file: notebooks/11_doing_better_on_unseen_trees
      - file: notebooks/12_identifying_with_confidence
      - file: notebooks/13_your_own_collection
      - file: notebooks/14_measuring_the_anatomy
  - caption: Reference
    chapters:
      - file: book/teaching
      - file: book/papers
      - file: book/glossary
      - file: book/references
  - caption: Manual
    chapters:
      - file: book/manual/install
      - file: book/manual/collections
      - file: book/manual/audit
      - file: book/manual/datasets
      - file: book/manual/simulator
      - file: book/manual/commands
      - file: book/manual/parameters
      - file: book/manual/codewords
      - file: book/manual/anatomy
      - file: book/manual/identifier
      - file: book/manual/api
      - file: book/manual/extending
      - file: book/manual/benchmarks
      - file: book/manual/limits
      - file: book/manual/troubleshooting
      - file: book/manual/citing
