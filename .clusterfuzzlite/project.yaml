language: c++
base_os_version: ubuntu-24-04
