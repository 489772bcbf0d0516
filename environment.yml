# In this folder: conda env create -f environment.yml, then conda activate cuda-memory-course
name: cuda-memory-course
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15
  - greenlet>=3.1
  - ipywidgets>=8.1
  - jupyterlab>=4.2,<5
  - matplotlib-base>=3.9
  - nbval>=0.11,<0.12
  - numba>=0.62,<0.69
  - numpy>=2.1,<2.5
  - packaging>=22
  - pillow>=10.4
  - psutil>=5.9
  - tqdm>=4.66
  - pip
  # The course, and with it numba-cuda where that exists: conda has no platform markers.
  - pip:
      - --editable .
