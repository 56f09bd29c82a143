package pipe

import (
	"encoding/json"
	"net/url"
)

// Created names an object that a notification tells of.
type Created struct{ Bucket, Key string }

type notifiedObject struct {
	Bucket struct{ Name string }
	Object struct{ Key string }
}

// ParseNotification reads a bucket's event as S3, MinIO, SNS or EventBridge words it. Anything else names no object.
func ParseNotification(data []byte) (objects []Created) {
	var event struct {
		Records []struct{ S3 notifiedObject }
		Detail  *notifiedObject
		Message string
	}
	if json.Unmarshal(data, &event) != nil {
		return nil
	}
	for _, record := range event.Records {
		if key, err := url.QueryUnescape(record.S3.Object.Key); err == nil {
			objects = append(objects, Created{record.S3.Bucket.Name, key})
		}
	}
	if event.Detail != nil {
		objects = append(objects, Created{event.Detail.Bucket.Name, event.Detail.Object.Key})
	}
	if event.Message != "" {
		objects = append(objects, ParseNotification([]byte(event.Message))...)
	}
	return objects
}
