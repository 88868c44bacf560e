package report

// Bands that are loose enough to find vectors far under the threshold fill their buckets with unrelated ones. So the survey
// holds each vector's signature in place of its keys, and compares each probe's with all of them.

import (
	"math"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/sketch"
)

// signatures are those of the window's rows.
type signatures struct {
	bits   []sketch.Signature
	scopes []uint64 // a hash for each; zero for a row without a vector
}

func newSignatures(rows int) *signatures {
	return &signatures{make([]sketch.Signature, rows), make([]uint64, rows)}
}

func (s *signatures) set(i int, features, scope []byte) {
	if len(features) > 0 {
		s.bits[i] = sketch.SignatureOf(features)
		s.scopes[i] = sketch.HashScope(scope) | 1
	}
}

// nominateNearest is [survey.nominate] for vectors.
func (v *survey) nominateNearest(rows []row, statuses ...status) (probes []*probe) {
	bits, scopes := v.signatures.bits, v.signatures.scopes
	// Half way between the distance of unrelated vectors and the least similarity that the survey looks for.
	farthest := int(float64(64*len(bits[0])) * (0.5 + math.Acos(v.scheme.Config().Threshold)/math.Pi) / 2)
	for _, r := range rows {
		i, _ := slices.BinarySearch(v.positions, r.position)
		best, most := sample[int64]{size: candidates}, farthest
		for other := 0; other < len(bits) && scopes[i] != 0; other++ {
			if other += kernel.FirstNear(bits[other:], &bits[i], most); other == len(bits) {
				break
			}
			isEarlier := other < i || v.statuses[other] != v.statuses[i]
			if isEarlier && scopes[other] == scopes[i] && slices.Contains(statuses, v.statuses[other]) {
				distance := kernel.Distance(&bits[i], &bits[other])
				best.offer(rank{float64(distance), uint64(other)}, func() int64 { return v.positions[other] })
				most = min(most, distance+signatureNoise)
			}
		}
		probes = append(probes, &probe{pair{row: r}, best.items()})
	}
	return probes
}

// signatureNoise is by how many bits a signature may be further away than the nearest, and its vector yet be nearer.
const signatureNoise = 32
