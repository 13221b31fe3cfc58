from setuptools import find_packages, setup

# setup.cfg cannot both find the packages and add data/, which lies outside them.
setup(packages=[*find_packages(include=["npformula*"]), "npformula._data"])
