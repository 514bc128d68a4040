// Package similar finds the documents of a corpus that are nearly the same. Its jobs are written on the public API alone.
//
// The similarity of two documents is that of Jaccard: of all the runs of a few words that either has, the share that both
// have. No two texts are ever compared, and no text is shuffled.
//
//	words.go, signature.go   text ─► words ─► runs ─► the least of their hashes, under each of 112 functions
//	links.go                 signatures ─► bands ─► buckets ─► candidates ─► links between those that agree enough
//	clusters.go              links ─► rounds ─► one link from each document to the first of its cluster
//
// Under one hash function, two documents have the same minimum with a probability that is their similarity. So similar ones
// are likely to agree in all of some band of minima, and others are not.
package similar
