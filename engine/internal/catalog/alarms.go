package catalog

// alarmNames has, for each type of CloudWatch alarm that a bake can watch, the property that names it.
var alarmNames = map[string]string{"AWS::CloudWatch::Alarm": "AlarmName", "AWS::CloudWatch::CompositeAlarm": "AlarmName"}

// AlarmName is the property that names an alarm of this type. It is empty for any other type.
func (t *Type) AlarmName() string { return alarmNames[t.Name] }
