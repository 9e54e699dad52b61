package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func (c *cli) packCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pack archive.zip",
		Short: "Build an app's images, and write an archive to upload yourself",
		Long: `Write an app's assembly as a zip archive, with the images and command assets of all its
stacks built and inside it. A pipeline builds nothing, so a plain zip of cdk.out lacks them.

The archive keeps the assembly's stackrun.json, if it has one. "stackrun deploy --pipeline"
packs by itself, and leaves out the images that ECR has.`,
		Example: "  stackrun pack app.zip\n  aws s3 cp app.zip s3://INBOX/shop/app.zip",
		Args:    cobra.ExactArgs(1),
	}
	j := new(job).withApp(cmd)
	cmd.ValidArgsFunction = cobra.FixedCompletions([]string{"zip"}, cobra.ShellCompDirectiveFilterFileExt)
	j.addBuildFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		file := args[0]
		if !strings.EqualFold(filepath.Ext(file), ".zip") {
			return usage(cmd, "a pipeline only takes a name that ends in .zip, and %q does not", file)
		}
		if c.target.local || c.target.pipeline != "" {
			return usage(cmd, "`%s` only writes a file, and takes neither --local nor --pipeline", cmd.CommandPath())
		}
		if err := j.app.resolve(cmd); err != nil {
			return err
		}
		var account, region string
		if j.app.command {
			account, region = c.target.guess(cmd.Context())
		}
		if j.App, err = c.assembly(cmd.Context(), j.app, account, region); err != nil {
			return err
		}
		if liesIn(file, j.App) {
			return usage(cmd, "%s would lie in the assembly that it holds", file)
		}
		defer c.builds(j, inTurn())()
		if err := writeArchive(cmd.Context(), j, file); err != nil {
			return err
		}
		c.log.Linef("Wrote %s", file)
		return nil
	}
	return cmd
}

func (j *job) addBuildFlags(f *pflag.FlagSet) {
	f.IntVar(&j.buildsAtOnce, "image-build-concurrency", 0, "most images and command assets to build at once (default 4)")
}

func liesIn(file, folder string) bool {
	top, err := os.Stat(folder)
	if err != nil || !top.IsDir() {
		return false
	}
	at, _ := filepath.Abs(file) // without a working folder, nothing can be written either
	for ; at != filepath.Dir(at); at = filepath.Dir(at) {
		if info, err := os.Stat(at); err == nil && os.SameFile(info, top) {
			return true
		}
	}
	return false
}

// writeArchive leaves an earlier file as it was, unless the new one is whole.
func writeArchive(ctx context.Context, j *job, file string) error {
	unwritable := func(err error) error {
		return problem("UNWRITABLE_FILE", "Name a file that you may write to.", "%v", err)
	}
	partial, err := os.Create(file + ".part")
	if err != nil {
		return unwritable(err)
	}
	defer func() { _, _ = partial.Close(), os.Remove(partial.Name()) }()
	if err := j.Archive(ctx, partial); err != nil {
		return err
	}
	if err = partial.Close(); err == nil {
		err = os.Rename(partial.Name(), file)
	}
	if err != nil {
		return unwritable(err)
	}
	return nil
}
