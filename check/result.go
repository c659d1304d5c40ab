package check

import "strings"

// Status is how a check ended.
type Status string

// The statuses.
const (
	// Passed means that the data meets the rule.
	Passed Status = "passed"
	// Failed means that it does not.
	Failed Status = "failed"
	// Errored means that the check could not be made.
	Errored Status = "error"
)

// Result is the outcome of one check.
type Result struct {
	// Name is the check's label.
	Name     string   `json:"name"`
	Severity Severity `json:"severity"`
	Status   Status   `json:"status"`
	// Failures counts the offending rows or values. A rule on the whole table fails once.
	Failures int64 `json:"failures,omitempty"`
	// Sample shows a few offending rows.
	Sample []string `json:"sample,omitempty"`
	// Message says why the check did not pass.
	Message string `json:"message,omitempty"`
	// Measures are the figures that the next run compares its own with.
	Measures map[string]float64 `json:"measures,omitempty"`
	// Err is the cause if Status is Errored. JSON keeps only its text, in Message.
	Err error `json:"-"`
}

// String describes the result, with a line for each row of the sample.
func (r Result) String() string {
	switch r.Status {
	case Passed:
		return "check " + r.Name + " passed"
	case Errored:
		return "check " + r.Name + " could not run: " + r.Message
	}
	return strings.Join(append([]string{"check " + r.Name + " failed: " + r.Message}, r.Sample...), "\n    ")
}

// FailedError means that checks of severity [Error] did not pass.
type FailedError struct {
	// Results holds those checks only.
	Results []Result
}

// Error describes each of the results.
func (e *FailedError) Error() string {
	lines := make([]string, len(e.Results))
	for i, r := range e.Results {
		lines[i] = r.String()
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the causes of the checks that could not be made.
func (e *FailedError) Unwrap() []error {
	var errs []error
	for _, r := range e.Results {
		if r.Err != nil {
			errs = append(errs, r.Err)
		}
	}
	return errs
}
