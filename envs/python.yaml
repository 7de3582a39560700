# What jobs run in under `--sdm conda`. They import eigenage itself from the launching install.
channels:
  - conda-forge
dependencies:
  - python=3.15
  - pip
  - pip:
      - beautifulsoup4==4.15.0
      - deepbet==1.0.2
      - isal==1.9.1
      - jinja2==3.1.6
      - nibabel==5.5.0
      - numba==0.68.1
      - numpy==2.5.5
      - pillow==13.1.0
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - safetensors==0.8.0
      - scipy==1.18.1
      - threadpoolctl==3.8.0
      - torch==2.15.0
