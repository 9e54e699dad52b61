package template

import (
	"encoding/json"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// texts spells each item of a list of scalars.
func texts(v any) ([]string, bool) {
	list, ok := v.([]any)
	out := make([]string, len(list))
	for i := 0; ok && i < len(list); i++ {
		out[i], ok = value.Text(list[i])
	}
	return out, ok
}

func listOf(items []string) []any {
	out := make([]any, len(items))
	for i, item := range items {
		out[i] = item
	}
	return out
}

// madeUp gives the text of a value that a sandbox made up. Nothing says whether the real one is
// a list, or how many parts it has, so it stands for whichever a function asks for.
func (e *evaluator) madeUp(v any) (text string, found bool) {
	found = e.rehearsal && value.Any(v, func(leaf any) bool {
		text, _ = leaf.(string)
		return strings.Contains(text, value.Placeholder)
	})
	return text, found
}

func (e *evaluator) join(arg any) (any, error) {
	if args, _ := arg.([]any); len(args) == 2 {
		delimiter, isText := args[0].(string)
		if items, ok := texts(args[1]); ok && isText {
			if len(delimiter)*len(items) > e.left {
				return nil, tooLarge()
			}
			return strings.Join(items, delimiter), nil
		} else if text, ok := e.madeUp(args[1]); ok {
			return text, nil
		}
	}
	return nil, usage("Fn::Join", "a delimiter and a list of strings")
}

func (e *evaluator) split(arg any) (any, error) {
	if args, _ := arg.([]any); len(args) == 2 {
		delimiter, _ := args[0].(string)
		if text, ok := args[1].(string); ok && delimiter != "" {
			if strings.Count(text, delimiter)*nodeCost > e.left {
				return nil, tooLarge()
			}
			return listOf(value.Split(text, delimiter)), nil
		}
	}
	return nil, usage("Fn::Split", "a delimiter and a string")
}

func (e *evaluator) base64(arg any) (any, error) {
	text, ok := value.Text(arg)
	if !ok {
		return nil, usage("Fn::Base64", "a string")
	}
	v, err := e.resolveText(text)
	if err != nil {
		return nil, err
	}
	return lift("Fn::Base64", v, func(plain any) (any, error) {
		text, _ := plain.(string)
		return value.Base64(text), nil
	})
}

func (*evaluator) toJSONString(arg any) (any, error) {
	switch arg.(type) {
	case value.Object, []any:
		return value.JSON(arg), nil
	}
	return nil, usage("Fn::ToJsonString", "an object or a list")
}

func (e *evaluator) length(name string, arg any) (any, error) {
	count := func(v any) (any, error) {
		if list, ok := v.([]any); ok {
			return json.Number(strconv.Itoa(len(list))), nil
		}
		return nil, usage(name, "a list")
	}
	v, err := e.eval(arg)
	if err != nil {
		return nil, err
	}
	if _, ok := v.([]any); ok {
		return count(v) // whatever its items are
	}
	return lift(name, v, count)
}

func (e *evaluator) selectItem(name string, arg any) (any, error) {
	const want = "an integer index and a list"
	args, err := e.arguments(name, arg, 2, want)
	if err != nil {
		return nil, err
	}
	return lift(name, args[0], func(index any) (any, error) {
		text, _ := value.Text(index)
		i, err := strconv.Atoi(text)
		if err != nil {
			return nil, usage(name, want)
		}
		pick := func(v any) (any, error) {
			list, ok := v.([]any)
			if text, madeUp := e.madeUp(v); madeUp && i >= len(list) {
				return text, nil
			} else if !ok {
				return nil, usage(name, want)
			}
			if i < 0 || i >= len(list) {
				return nil, invalid("%s: a list of %d has no index %d", name, len(list), i)
			}
			return list[i], nil
		}
		if _, ok := args[1].([]any); ok {
			return pick(args[1]) // the other items do not matter
		}
		return lift(name, args[1], pick)
	})
}

func (e *evaluator) findInMap(name string, arg any) (any, error) {
	const want = "a map name, two keys and optionally a DefaultValue"
	written, _ := arg.([]any)
	var fallback any
	if len(written) == 4 {
		if fallback = value.Get(written[3], "DefaultValue"); fallback != nil {
			written = written[:3]
		}
	}
	args, err := e.arguments(name, written, 3, want)
	if err != nil {
		return nil, err
	}
	return lift(name, args, func(plain any) (any, error) {
		keys, ok := texts(plain)
		if !ok {
			return nil, usage(name, want)
		}
		if v := value.Get(e.mappings, keys...); v != nil {
			return v, nil
		}
		if fallback == nil || e.mappings[keys[0]] == nil {
			return nil, invalid("%s: Mappings has no %q, %q, %q", name, keys[0], keys[1], keys[2])
		}
		return e.eval(fallback)
	})
}

func (*evaluator) cidr(arg any) (any, error) {
	malformed := usage("Fn::Cidr", "an address block, a count from 1 to 256 and a number of host bits")
	args, ok := texts(arg)
	if !ok || len(args) != 3 {
		return nil, malformed
	}
	block, errBlock := netip.ParsePrefix(args[0])
	count, errCount := strconv.Atoi(args[1])
	hostBits, errBits := strconv.Atoi(args[2])
	if errBlock != nil || errCount != nil || errBits != nil || count < 1 || count > 256 || hostBits < 0 {
		return nil, malformed
	}
	width := block.Addr().BitLen()
	if spare := width - block.Bits() - hostBits; spare < 0 || count > 1<<min(spare, 8) {
		return nil, invalid("Fn::Cidr: %s does not hold %d blocks of %d host bits", block, count, hostBits)
	}
	next := new(big.Int).SetBytes(block.Masked().Addr().AsSlice())
	step := new(big.Int).Lsh(big.NewInt(1), uint(hostBits))
	blocks := make([]any, count)
	for i := range blocks {
		address, _ := netip.AddrFromSlice(next.FillBytes(make([]byte, width/8)))
		blocks[i] = netip.PrefixFrom(address, width-hostBits).String()
		next.Add(next, step)
	}
	return blocks, nil
}

func (e *evaluator) getAZs(arg any) (any, error) {
	region, ok := arg.(string)
	if !ok || region != "" && !value.IsRegion(region) {
		return nil, usage("Fn::GetAZs", "a region, or an empty string")
	}
	if region == "" {
		region = e.region
	}
	zones, err := e.env.AZs(region)
	return listOf(slices.Sorted(slices.Values(zones))), err
}

func (e *evaluator) importValue(arg any) (any, error) {
	name, _ := value.Text(arg)
	if name == "" {
		return nil, usage("Fn::ImportValue", "the name of an export")
	}
	return e.env.ImportValue(name)
}

func (e *evaluator) getStackOutput(name string, arg any) (any, error) {
	const want = "StackName and OutputName, and optionally Region and RoleArn"
	v, err := e.eval(arg)
	if err != nil {
		return nil, err
	}
	return lift(name, v, func(plain any) (any, error) {
		var read StackOutput
		fields := map[string]*string{"StackName": &read.Stack, "OutputName": &read.Output, "Region": &read.Region, "RoleArn": &read.RoleARN}
		given, _ := plain.(value.Object)
		for key, member := range given {
			text, ok := member.(string)
			if !ok || fields[key] == nil {
				return nil, usage(name, want)
			}
			*fields[key] = text
		}
		if read.Stack == "" || read.Output == "" || read.Region != "" && !value.IsRegion(read.Region) {
			return nil, usage(name, want)
		}
		if read.Region == "" {
			read.Region = e.region
		}
		return e.env.StackOutput(read)
	})
}

// describedJoin is Fn::Join, which keeps the text around an unknown item for a reviewer.
func (e *evaluator) describedJoin(name string, arg any) (any, error) {
	v, err := e.eval(arg)
	if err != nil {
		return nil, err
	}
	out, err := lift(name, v, e.join)
	unknown, isUnknown := out.(value.Unknown)
	if args, _ := v.([]any); isUnknown && len(args) == 2 {
		separator, isText := args[0].(string)
		if items, isList := args[1].([]any); isText && isList {
			return unknown.Joined(items, separator), nil
		}
	}
	return out, err
}
