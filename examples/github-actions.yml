# Copy this to .github/workflows/deploy.yml in a CDK app's repository. Each push to main is
# synthesized, uploaded to a stackrun pipeline, and followed until it ends. Each pull request gets
# one comment with its diff, which later pushes update.
#
# Set the repository variables AWS_REGION, STACKRUN_ROLE_ARN and STACKRUN_DIFF_ROLE_ARN. Each role's trust
# policy must allow sts:AssumeRoleWithWebIdentity for the token.actions.githubusercontent.com provider, where
#   token.actions.githubusercontent.com:aud is sts.amazonaws.com, and
#   token.actions.githubusercontent.com:sub names this repository and
#     ref:refs/heads/main for the first role, which needs only the policy that the pipeline's UploaderPolicyArn output names;
#     pull_request for the second, which must be able to read state, as with ReadOnlyAccess, and must not be able to upload.
# Whoever can push a branch can use the second role.
name: Deploy

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # It has no concurrency group: the pipeline queues runs, and a newer upload supersedes an older.
  deploy:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 60 # as long as the credentials last
    permissions:
      contents: read
      id-token: write # for OIDC
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
      - run: npm ci

      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      # Pin a version here. Unpacking a release archive is quicker than compiling.
      - run: go install -tags lambda.norpc,grpcnotrace github.com/stackrun/stackrun/cmd/stackrun@latest

      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.STACKRUN_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}

      # This runs the app that cdk.json names, and uploads cdk.out.
      - name: Synthesize and upload
        env:
          APP_NAME: ${{ github.event.repository.name }}
        run: stackrun deploy --all --pipeline stackrun --app-name "$APP_NAME" --detach > run-id

      # This exits as the run does. If the job is cancelled or times out, the run goes on without it,
      # also one that still waits for approval. A deploy without --detach would try to cancel it.
      - name: Follow
        run: stackrun runs follow "$(cat run-id)" --pipeline stackrun --outputs-file outputs.json

      - uses: actions/upload-artifact@v4
        with:
          name: outputs
          path: outputs.json

  diff:
    # A fork's pull request gets no credentials.
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    concurrency: # so that an older diff cannot replace a newer
      group: stackrun-diff-${{ github.event.number }}
      cancel-in-progress: true
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
      - run: npm ci

      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      # Pin a version here. Unpacking a release archive is quicker than compiling.
      - run: go install -tags lambda.norpc,grpcnotrace github.com/stackrun/stackrun/cmd/stackrun@latest

      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.STACKRUN_DIFF_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}

      - name: Diff
        run: stackrun diff --all --recursive --pipeline stackrun --format markdown > diff.md

      - name: Post or update the comment
        if: ${{ !cancelled() }} # a diff that failed must not leave the last one standing
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          MARKER: <!-- stackrun diff -->
        run: |
          [ -s diff.md ] || echo "The diff failed. See the job's log." > diff.md
          { echo "$MARKER"; cat diff.md; printf '\nFor commit %s.\n' "$COMMIT"; } > comment.md
          id=$(gh api --paginate "$ISSUES/$NUMBER/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id' | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$ISSUES/comments/$id" --field body=@comment.md
          else
            gh api --silent "$ISSUES/$NUMBER/comments" --field body=@comment.md
          fi
