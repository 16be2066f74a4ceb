unplug_library(unplug_faults FOLDERS . LINKS Boost::context PkgConfig::xxhash)
