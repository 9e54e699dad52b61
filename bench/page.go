package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const closeMark = "<!-- to here -->\n"

func openMark(t table) string {
	return "<!-- make bench writes the " + string(t) + " table from here -->\n"
}

// splitPage gives the parts of a page around a table.
func splitPage(page string, t table) (before, after string, err error) {
	data, err := os.ReadFile(page)
	if err != nil {
		return "", "", err
	}
	before, rest, _ := strings.Cut(strings.ReplaceAll(string(data), "\r\n", "\n"), openMark(t))
	_, after, found := strings.Cut(rest, closeMark)
	if !found {
		return "", "", fmt.Errorf("%s needs the lines %q and %q", page, strings.TrimSpace(openMark(t)), strings.TrimSpace(closeMark))
	}
	return before + openMark(t), closeMark + after, nil
}

// updatePage replaces a table. If that has a chart, the chart is written beside the page.
func updatePage(page string, t table, markdown, chart string) error {
	before, after, err := splitPage(page, t)
	if err != nil {
		return err
	}
	if chart != "" {
		file := strings.TrimSuffix(page, filepath.Ext(page)) + ".svg"
		if err := os.WriteFile(file, []byte(chart), 0o666); err != nil {
			return err
		}
		markdown = fmt.Sprintf("![Wall time by phase and shape](%s)\n\n%s", filepath.Base(file), markdown)
	}
	return os.WriteFile(page, fmt.Appendf(nil, "%s\n%s\n%s", before, markdown, after), 0o666)
}
