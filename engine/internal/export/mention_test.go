package export

import (
	"testing"

	"github.com/stackrun/stackrun/engine/internal/value"
)

func TestMentionsAreReplacedInEveryForm(t *testing.T) {
	t.Parallel()
	pins := map[string]any{"Old": "${not a variable}", "Old.Address.Port": "80", "Lost": value.Unknown{}}
	unknown := value.JSON(value.Unknown{})
	for written, want := range map[string]string{
		`[{"Ref":"Old"},{"Ref":"Kept"}]`:                     `["${not a variable}",{"Ref":"Kept"}]`,
		`{"Fn::GetAtt":["Old","Address.Port"]}`:              `"80"`,
		`{"Fn::GetAtt":"Old.Address.Port"}`:                  `"80"`,
		`{"Fn::Sub":"${Kept} ${!Old}"}`:                      `{"Fn::Sub":"${Kept} ${!Old}"}`,
		`{"Fn::Sub":"${Old}:${Old.Address.Port}"}`:           `{"Fn::Sub":["${StackrunPinned0}:${StackrunPinned1}",{"StackrunPinned0":"${not a variable}","StackrunPinned1":"80"}]}`,
		`{"Fn::Sub":["${Old}",{"Old":{"Ref":"Kept"}}]}`:      `{"Fn::Sub":["${Old}",{"Old":{"Ref":"Kept"}}]}`,
		`{"A":{"Fn::If":["C",{"B":{"Ref":"Lost"}},"else"]}}`: `{"A":` + unknown + `}`,
		`{"Fn::Sub":"a${Lost}"}`:                             unknown,
	} {
		var v any
		if err := value.Decode([]byte(written), &v); err != nil {
			t.Fatal(err)
		}
		if got := value.JSON(substitute(v, func(m mention) any { return pins[m.String()] })); got != want {
			t.Errorf("%s: got %s, want %s", written, got, want)
		}
	}
}
