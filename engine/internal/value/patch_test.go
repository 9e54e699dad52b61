package value

import "testing"

func TestAPatchKeepsWhatItDoesNotChange(t *testing.T) {
	for _, c := range []struct{ name, onto, from, to, want string }{
		{"another key", `{"a":1,"b":2}`, `{"a":1}`, `{"a":3}`, `{"a":3,"b":2}`},
		{"the same key", `{"a":2}`, `{"a":1}`, `{"a":3}`, `{"a":3}`},
		{"an object that goes", `{"v":{"a":1,"b":2}}`, `{"v":{"a":1}}`, `null`, `{"v":{"b":2}}`},
		{"nothing is left", `{"v":{"a":2}}`, `{"v":{"a":1}}`, `null`, `null`},
		{"another item", `[1,2,9]`, `[2,1]`, `[1,3]`, `[1,3,9]`},
		{"an item that is there", `[1,2]`, `[1]`, `[1,2]`, `[1,2]`},
		{"the same name", `[{"Key":"k","Value":1}]`, `null`, `[{"Key":"k","Value":2}]`, `[{"Key":"k","Value":2}]`},
		{"within a named item", `[0,{"Id":"x","a":1,"b":2}]`, `[{"Id":"x","a":1}]`, `[{"Id":"x","a":3}]`, `[0,{"Id":"x","a":3,"b":2}]`},
		{"within the only item", `[{"a":1,"b":2}]`, `[{"a":1}]`, `[{"a":3}]`, `[{"a":3,"b":2}]`},
		{"another shape", `"text"`, `{"a":1}`, `{"a":2}`, `{"a":2}`},
	} {
		var v [3]any
		for i, document := range []string{c.onto, c.from, c.to} {
			if err := Decode([]byte(document), &v[i]); err != nil {
				t.Fatal(err)
			}
		}
		if got := JSON(Patch(v[0], v[1], v[2])); got != c.want || JSON(v[0]) != c.onto {
			t.Errorf("%s: got %s, want %s; the input is now %s", c.name, got, c.want, JSON(v[0]))
		}
	}
}
