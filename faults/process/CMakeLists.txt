unplug_library(unplug_process DIRECTORIES . LINKS unplug_system PkgConfig::seccomp PkgConfig::dw)
unplug_cold(unplug_process WHEN_SANITIZED)
