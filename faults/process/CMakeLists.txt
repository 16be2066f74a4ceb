unplug_library(unplug_process FOLDERS . LINKS unplug_faults PkgConfig::seccomp PkgConfig::dw)
