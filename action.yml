name: advpanel review
description: Review a pull request with a panel of models, and fail unless it passes.

inputs:
  seats:
    description: The seats, one a line. The default is the most diverse panel that the keys allow.
    default: ""
  base:
    description: The ref to compare with. The default is the pull request's base branch.
    default: ""
  paths:
    description: Review only the changes under these paths, one a line.
    default: ""
  focus:
    description: What the review should look at most.
    default: ""
  fail-on:
    description: The lowest severity that blocks (critical, high, medium or low), or never.
    default: high
  require-tier:
    description: Fail below this tier of panel, and accept a degraded panel that meets it.
    default: ""
  max-cost:
    description: The limit on spending, in US dollars.
    default: ""
  comment:
    description: Set to true to keep one comment on the pull request up to date.
    default: "false"

outputs:
  exit-code:
    description: The exit code of `advpanel review`.
    value: ${{ steps.review.outputs.exit-code }}
  markdown:
    description: The path of the report in Markdown.
    value: ${{ steps.review.outputs.markdown }}
  json:
    description: The path of the result in JSON. Empty if there was no run.
    value: ${{ steps.review.outputs.json }}
  sarif:
    description: The path of the SARIF file. Empty if there was no run.
    value: ${{ steps.review.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      name: Install advpanel
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/advpanel.XXXXXX")
        # Without -I, Python would import modules from the code under review.
        "$PYTHON" -I -m venv "$folder/venv"
        "$folder/venv/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
        echo "folder=$folder" >> "$GITHUB_OUTPUT"

    - id: review
      name: Review
      shell: bash
      env:
        FOLDER: ${{ steps.install.outputs.folder }}
        SEATS: ${{ inputs.seats }}
        BASE: ${{ inputs.base }}
        PATHS: ${{ inputs.paths }}
        FOCUS: ${{ inputs.focus }}
        FAIL_ON: ${{ inputs.fail-on }}
        REQUIRE_TIER: ${{ inputs.require-tier }}
        MAX_COST: ${{ inputs.max-cost }}
      run: |
        advpanel="$FOLDER/venv/bin/advpanel"
        arguments=("--base=${BASE:-origin/$GITHUB_BASE_REF}" "--fail-on=$FAIL_ON")
        [[ -z $FOCUS ]] || arguments+=("--focus=$FOCUS")
        [[ -z $REQUIRE_TIER ]] || arguments+=("--require-tier=$REQUIRE_TIER")
        [[ -z $MAX_COST ]] || arguments+=("--max-cost=$MAX_COST")
        while read -r seat; do [[ -z $seat ]] || arguments+=("--model=$seat"); done <<< "$SEATS"
        arguments+=(--format=json "--output=$FOLDER/review.json" --)
        while read -r path; do [[ -z $path ]] || arguments+=("$path"); done <<< "$PATHS"

        # The log quotes code and models, which the runner must not read as workflow commands.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        trap 'echo "::$token::"' EXIT

        code=0
        "$advpanel" review "${arguments[@]}" 2>&1 || code=$?
        if [[ -s $FOLDER/review.json ]]; then
          run=$(jq -r .id "$FOLDER/review.json")
          # `show` exits with the code of the run.
          show() { "$advpanel" show "$run" "$@" 2>&1 || [[ $? == "$code" ]]; }
          show --format=markdown "--output=$FOLDER/review.md"
          show --format=sarif "--output=$FOLDER/review.sarif"
          show --format=text --full
          echo "json=$FOLDER/review.json" >> "$GITHUB_OUTPUT"
          echo "sarif=$FOLDER/review.sarif" >> "$GITHUB_OUTPUT"
        else
          echo "**FAILED, could not review:** exit code $code. The log says why." > "$FOLDER/review.md"
        fi
        cat "$FOLDER/review.md" >> "$GITHUB_STEP_SUMMARY"
        echo "markdown=$FOLDER/review.md" >> "$GITHUB_OUTPUT"
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"

    - id: comment
      name: Comment
      if: inputs.comment == 'true' && github.event.pull_request.number
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        NUMBER: ${{ github.event.pull_request.number }}
        REPORT: ${{ steps.review.outputs.markdown }}
        MARK: <!-- advpanel review -->
      run: |
        issues="repos/$GITHUB_REPOSITORY/issues"
        # Anyone can write the mark, so the author is checked too.
        own='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK)))'
        id=$(gh api --paginate "$issues/$NUMBER/comments" | jq -rs "[.[] | $own][0].id // empty")
        request=(--method POST "$issues/$NUMBER/comments")
        [[ -z $id ]] || request=(--method PATCH "$issues/comments/$id")
        { printf '%s\n\n' "$MARK"; cat "$REPORT"; } | gh api --silent "${request[@]}" --field body=@-

    - id: gate
      name: Fail unless the review passed
      shell: bash
      env:
        CODE: ${{ steps.review.outputs.exit-code }}
      run: exit "$CODE"
