package flow

// Generic code is compiled in the package that names its types, which is the user's. There it can inline a function of
// a package that the user does not import only if each package in between has inlined that function too. Naming the
// code that runs for each record, here and in the root package, sees to that; the linker drops these copies.
var (
	_ = Combine[string, int, pair[string, int]]
	_ = Aggregate[string, int, int, pair[string, int], pair[string, int]]
	_ = WritePairs[string, string, pair[string, string]]
	_ = Values[string].Next
	_ = Write[string]
)
