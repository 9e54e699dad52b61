package store

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
)

// itemVersion is the version of an item in the lock table. Version 2 of a lease added begun. It also keeps
// the first release from the stack, as that would look for journals and the vault in the shared folder.
func itemVersion(pk string) int {
	if isLeaseKey(pk) {
		return 2
	}
	return 1
}

// Table is the name of a state bucket's lock table.
func Table(bucket string) string { return bucket + "-locks" }

// errCondition says that an item was not as an update required.
var errCondition = errors.New("the item's condition does not hold")

// change is a conditional update. Every attribute is written #name, since DynamoDB reserves
// many plain words. set also receives the item's version.
// condition is put in parentheses, so it must have none around the whole of it: DynamoDB refuses ((…)).
type change struct {
	set, remove, condition string
	add, subtract          string // members of a set
	values                 map[string]any
	returnOld              bool // answer with the item as it was
}

var attributeName = regexp.MustCompile(`#\w+`)

func itemKey(pk string) map[string]types.AttributeValue {
	return map[string]types.AttributeValue{"pk": &types.AttributeValueMemberS{Value: pk}}
}

// update changes an item, and reads the result into item unless that is nil.
func (s *Store) update(ctx context.Context, pk string, c change, item any) error {
	expression := "SET #version = :version"
	if c.set != "" {
		expression += ", " + c.set
	}
	if c.remove != "" {
		expression += " REMOVE " + c.remove
	}
	if c.add != "" {
		expression += " ADD " + c.add
	}
	if c.subtract != "" {
		expression += " DELETE " + c.subtract
	}
	condition := "(attribute_not_exists(#version) OR #version <= :version)"
	if c.condition != "" {
		condition += " AND (" + c.condition + ")"
	}
	values, err := attributevalue.MarshalMap(c.values)
	if err != nil {
		return err
	}
	values[":version"] = &types.AttributeValueMemberN{Value: fmt.Sprint(itemVersion(pk))}
	in := &dynamodb.UpdateItemInput{
		TableName: new(Table(s.Bucket)), Key: itemKey(pk), UpdateExpression: &expression, ConditionExpression: &condition,
		ExpressionAttributeNames: map[string]string{}, ExpressionAttributeValues: values, ReturnValues: types.ReturnValueAllNew,
	}
	for _, name := range attributeName.FindAllString(expression+" "+condition, -1) {
		in.ExpressionAttributeNames[name] = name[1:]
	}
	if c.returnOld {
		in.ReturnValues = types.ReturnValueAllOld
	}
	out, err := cloud.Client(s.Cloud, dynamodb.NewFromConfig).UpdateItem(ctx, in)
	if err != nil || item == nil {
		return s.tableError(err)
	}
	return attributevalue.UnmarshalMap(out.Attributes, item)
}

// readItem leaves item as it is if the table has none.
func (s *Store) readItem(ctx context.Context, pk string, item any) error {
	out, err := cloud.Client(s.Cloud, dynamodb.NewFromConfig).GetItem(ctx, &dynamodb.GetItemInput{
		TableName: new(Table(s.Bucket)), Key: itemKey(pk), ConsistentRead: new(true),
	})
	if err != nil {
		return s.tableError(err)
	}
	var known struct {
		Version int `dynamodbav:"version"`
	}
	if err := attributevalue.UnmarshalMap(out.Item, &known); err != nil {
		return err
	}
	if err := checkVersion("the item "+pk+" of "+Table(s.Bucket), known.Version, itemVersion(pk)); err != nil {
		return err
	}
	return attributevalue.UnmarshalMap(out.Item, item)
}

func (s *Store) tableError(err error) error {
	switch {
	case err == nil:
		return nil
	case cloud.Code(err) == "ConditionalCheckFailedException":
		return errCondition
	case cloud.Missing(err):
		return fault.New(fault.LockTableMissing, "Run `stackrun bootstrap`.",
			"the lock table %s does not exist in %s", Table(s.Bucket), s.Cloud.Region)
	}
	return fmt.Errorf("the lock table %s: %w", Table(s.Bucket), err)
}

// updateIf is update for a condition that may well not hold. It reports whether the item was updated.
func (s *Store) updateIf(ctx context.Context, pk string, c change, item any) (updated bool, err error) {
	err = s.update(ctx, pk, c, item)
	if errors.Is(err, errCondition) {
		return false, nil
	}
	return err == nil, err
}
