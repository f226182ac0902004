package rest

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"bergwarden/internal/catalog"
)

// EncodeIdentifierList is the JSON of an IdentifierList within one namespace, which it encodes only once.
func EncodeIdentifierList(namespace catalog.Namespace, names []string, next string) ([]byte, error) {
	nameless, err := json.Marshal(Identifier{Namespace: namespace})
	if err != nil {
		return nil, err
	}
	empty, err := json.Marshal(IdentifierList{NextPageToken: next})
	if err != nil {
		return nil, err
	}
	const usualName = 24
	entry, inside := bytes.TrimSuffix(nameless, []byte(`""}`)), bytes.IndexByte(empty, ']')
	list := append(make([]byte, 0, len(empty)+len(names)*(len(nameless)+usualName)), empty[:inside]...)
	for i, name := range names {
		if i > 0 {
			list = append(list, ',')
		}
		if list, err = jsontext.AppendQuote(append(list, entry...), name); err != nil {
			return nil, err
		}
		list = append(list, '}')
	}
	return append(list, empty[inside:]...), nil
}
