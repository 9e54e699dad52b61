package catalog

// coreSettings is for IAM, Lambda, S3, SQS, SNS, KMS, Logs, SSM, Secrets Manager, Step Functions and Scheduler.
var coreSettings = settings{}
