# FSL's `fast`, from its makers' channel and under their licence, with what the segment job needs.
channels:
  - https://fsl.fmrib.ox.ac.uk/fsldownloads/fslconda/public/
  - conda-forge
dependencies:
  - fsl-fast4=2111.3
  - python=3.15
  - pip
  - pip:
      - deepbet==1.0.2
      - isal==1.9.1
      - nibabel==5.5.0
      - numba==0.68.1
      - numpy==2.5.5
      - pillow==13.1.0
      - safetensors==0.8.0
      - torch==2.15.0
