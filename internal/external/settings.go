package external

import "github.com/eskerdb/esker/internal/settings"

var (
	mostAddresses = settings.Int("glob_expansion_max_elements", 1000, "The most addresses that the braces of url() may stand for.")
	mostRedirects = settings.Int("max_http_get_redirects", 0, "The most redirects that url() follows.")
	skipMissing   = settings.Bool("http_skip_not_found_url_for_globs", true, "Skip an address from the braces of url() that answers 404.")
	inferenceMode = settings.Choice("schema_inference_mode",
		"Whether the columns of several files are those of the first, or of them all.", "default", "union")
	requireMatch = settings.Bool("s3_throw_on_zero_files_match", false, "Fail if the globs of s3() match nothing.")
)

// policy is the settings that each kind of source has under a name of its own.
type policy struct{ ignoreMissing, replace, numberNew settings.Setting[bool] }

var policies = map[Kind]policy{
	Local: {
		settings.Bool("engine_file_empty_if_not_exists", false, "Let file() read a missing file as an empty one."),
		settings.Bool("engine_file_truncate_on_insert", false, "Let an export replace a file."),
		settings.Bool("engine_file_allow_create_multiple_files", false, "Where a file exists, export to name.1.csv, name.2.csv and so on."),
	},
	S3: {
		settings.Bool("s3_ignore_file_doesnt_exist", false, "Let s3() read a missing object as an empty one."),
		settings.Bool("s3_truncate_on_insert", false, "Let an export replace an object."),
		settings.Bool("s3_create_new_file_on_insert", false, "Where an object exists, export to name.1.csv, name.2.csv and so on."),
	},
}
