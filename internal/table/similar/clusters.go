package similar

import (
	"iter"

	"github.com/thresh/thresh"
)

// A cluster is the documents that links connect. To find them, two steps take turns at moving links towards earlier documents,
// as Kiveris and others describe in "Connected Components in MapReduce and Beyond" (2014). Neither step parts a cluster or adds to
// the links, and each turn about halves a chain. In the end every cluster is a star, with its first document in the middle.

// Clusters returns one link for each document that is not the first of its cluster: to that first one. It takes some rounds,
// and the result is kept. No task holds more than one link in memory.
func Clusters(links thresh.Data[Link]) (thresh.Data[Link], error) {
	for turn := 0; ; turn++ {
		moved := moveLater(links)
		if turn > 0 {
			thresh.Drop(links)
		}
		isMark := func(link Link) bool { return link.Key == link.Value }
		links = thresh.Keep(moveEarlier(thresh.Filter(moved, func(link Link) bool { return !isMark(link) })))
		unsettled, err := thresh.Collect(thresh.Count(thresh.Filter(moved, isMark)))
		if err != nil || unsettled[0] == 0 {
			return links, err
		}
	}
}

// moveLater has each document link its later neighbours to its earliest, or to itself if it has none that is earlier. A
// document that does not yet fit into a star marks that, by a link to itself.
func moveLater(links thresh.Data[Link]) thresh.Data[Link] {
	return thresh.Named(thresh.Reduce(ascending(bothWays(links)), func(_ *thresh.Task, id ID, neighbours *thresh.Values[ID], emit func(Link)) error {
		earliest, count := id, 0
		for neighbour := range different(neighbours) {
			if earliest, count = min(earliest, neighbour), count+1; neighbour > id {
				emit(Link{Key: neighbour, Value: earliest})
			}
		}
		if earliest < id && count > 1 {
			emit(Link{Key: id, Value: id})
		}
		return nil
	}), "link later")
}

// moveEarlier has each document link itself, and its other earlier neighbours, to its earliest.
func moveEarlier(links thresh.Data[Link]) thresh.Data[Link] {
	return thresh.Named(thresh.Reduce(ascending(links), func(_ *thresh.Task, id ID, neighbours *thresh.Values[ID], emit func(Link)) error {
		earliest := id
		for neighbour := range different(neighbours) {
			if earliest = min(earliest, neighbour); neighbour > earliest {
				emit(Link{Key: neighbour, Value: earliest})
			}
		}
		emit(Link{Key: id, Value: earliest})
		return nil
	}), "link earlier")
}

func ascending(neighbours thresh.Data[Link]) thresh.Data[Link] {
	return thresh.SortValues(neighbours, func(id ID) ID { return id })
}

// different leaves the repeats out of ascending IDs.
func different(ids *thresh.Values[ID]) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		last, started := ID(0), false
		for id := range ids.All() {
			if (!started || id != last) && !yield(id) {
				return
			}
			last, started = id, true
		}
	}
}

// Sizes sums up some clusters.
type Sizes struct{ Clusters, Largest int64 }

// Measure ends the round, and returns the sizes of what Clusters has found.
func Measure(stars thresh.Data[Link]) (Sizes, error) {
	later := thresh.Combine(thresh.Map(stars, func(_ *thresh.Task, link Link, emit func(ID, int64)) error {
		emit(link.Value, 1)
		return nil
	}), thresh.Sum)
	each := thresh.Map(later, func(_ *thresh.Task, cluster thresh.Pair[ID, int64], emit func(struct{}, Sizes)) error {
		emit(struct{}{}, Sizes{Clusters: 1, Largest: 1 + cluster.Value})
		return nil
	})
	all, err := thresh.Collect(thresh.Combine(each, func(a, b Sizes) Sizes {
		return Sizes{a.Clusters + b.Clusters, max(a.Largest, b.Largest)}
	}, thresh.Partitions(1)))
	if len(all) == 0 {
		return Sizes{}, err
	}
	return all[0].Value, err
}
