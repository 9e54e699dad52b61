package state

import (
	"os"
	"testing"
)

func TestAcceptedMembersCountOnlyInAKnownVersion(t *testing.T) {
	data, err := os.ReadFile("testdata/mended/accepted-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	s, err := Parse(ID{Name: "App", Region: "us-east-1"}, data)
	if err != nil {
		t.Fatal(err)
	}
	const digest = "0123456789abcdef0123456789abcdef"
	if known, later := s.Resources["Jobs"].Own.Accepted, s.Resources["Later"].Own.Accepted; !known.Has(digest) || later.Has(digest) {
		t.Errorf("got %+v and %+v", known, later)
	}
	if was := s.Resources["Api"].Forerunner(); was.PhysicalID != "old" {
		t.Errorf("the API was %+v", was)
	}
}
