module example.com/host

go 1.26.0

// scripts/check-install adds the requirements, in a copy of this folder.
