unplug_library(unplug_faults FOLDERS . LINKS Boost::context PkgConfig::xxhash)
unplug_library(unplug_process FOLDERS process LINKS unplug_faults PkgConfig::seccomp PkgConfig::dw)
