unplug_library(unplug_in_place DIRECTORIES . LINKS unplug_process)
unplug_cold(unplug_in_place WHEN_SANITIZED)
