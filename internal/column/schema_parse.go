package column

import "strconv"

// ParseSchema reads a structure such as "id UInt64, name String". Types alone get the names _1, _2….
func ParseSchema(structure string) (Schema, error) {
	row, err := ParseType("Tuple(" + structure + ")")
	if err != nil {
		return nil, err
	}
	schema := make(Schema, len(row.Fields))
	for i, t := range row.Fields {
		if schema[i] = (Field{"_" + strconv.Itoa(i+1), t}); row.Names != nil {
			schema[i].Name = row.Names[i]
		}
	}
	return schema, nil
}
