package plan

// Nodes has a value of each type of node, so that a plan can be read back from bytes.
var Nodes = []Node{
	&Scan{}, &Values{}, &Numbers{}, &Filter{}, &Project{}, &Aggregate{}, &Sort{}, &Limit{}, &LimitBy{}, &ArrayJoin{},
	&Union{}, &Join{}, &Window{}, &Fill{}, &Gather{},
}

var relations []Relation

// RegisterRelation lets relations of the example's type be sent to other processes. Call it from init.
// The type must be a pointer to a struct of exported fields. A plan that reads any other kind is run where it was made.
func RegisterRelation(example Relation) { relations = append(relations, example) }

// Relations returns the examples that were registered.
func Relations() []Relation { return relations }
