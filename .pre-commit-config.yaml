# The hooks use the tools of your own environment, so they agree with .ci/run.
repos:
  - repo: local
    hooks:
      - { id: ruff-format, name: ruff format, entry: ruff format, language: system, types_or: [python, pyi] }
      - { id: ruff, name: ruff check, entry: ruff check --fix, language: system, types_or: [python, pyi] }
      - { id: mypy, name: mypy, entry: mypy, language: system, files: ^python/parsicnv/, pass_filenames: false }
      - { id: rustfmt, name: rustfmt, entry: cargo fmt --all, language: system, types: [rust], pass_filenames: false }
      - id: clippy
        name: clippy
        entry: cargo clippy --workspace --all-targets -- -D warnings
        language: system
        types: [rust]
        pass_filenames: false
