package cli

import _ "github.com/thresh/thresh/internal/testenv/noaws"
