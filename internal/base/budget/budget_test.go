package budget

import "testing"

func TestReservationsAreSummed(t *testing.T) {
	b := New(1000)
	if first, rest := b.Reserve(30), b.ReserveRest(); first != 300 || rest != 700 || b.Overdraft() != nil {
		t.Fatalf("reserved %d and %d, with %v", first, rest, b.Overdraft())
	}
	b.ReserveRest()
	if b.Overdraft() == nil {
		t.Error("a reservation from an empty budget went unnoticed")
	}
}
