AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: stackrun, a pipeline that deploys AWS CDK cloud assemblies without CloudFormation

Metadata:
  cfn-lint:
    config:
      ignore_checks: [W1030] # it does not see that the rule below keeps an empty DeployPolicyArn out of use

Parameters:
  PipelineName:
    Type: String
    Default: stackrun
    Description: Names the state machine, and starts the names of the inbox and the functions
    AllowedPattern: "[a-z][a-z0-9-]{0,27}"
    ConstraintDescription: must be a letter, then at most 27 letters, digits and hyphens, all lower case
  DeployRoleArn:
    Type: String
    Default: ""
    Description: The role that creates, changes and deletes your resources. Give this or DeployPolicyArn
    AllowedPattern: "(arn:aws[a-z-]*:iam::[0-9]{12}:role/[A-Za-z0-9+=,.@_/-]+)?"
    ConstraintDescription: must be empty or a role's ARN
  DeployPolicyArn:
    Type: String
    Default: ""
    Description: A managed policy from which to create the deploy role. Give this or DeployRoleArn
    AllowedPattern: "(arn:aws[a-z-]*:iam::([0-9]{12}|aws):policy/[A-Za-z0-9+=,.@_/-]+)?"
    ConstraintDescription: must be empty or a managed policy's ARN
  ApprovalPolicy:
    Type: String
    Default: destructive
    Description: Which runs wait for a person, unless a policy file is installed. With file, no run goes through without one
    AllowedValues: [always, never, destructive, file]
  ApprovalTimeoutHours:
    Type: Number
    Default: 24
    Description: How long a run waits for a person before it expires
    MinValue: 1
    MaxValue: 720
  StateBucketName:
    Type: String
    Default: ""
    Description: The state bucket, which must be in this region. Empty means stackrun-state-<account>
    AllowedPattern: "([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])?"
    ConstraintDescription: must be empty or a bucket's name
  ExistingState:
    Type: String
    Default: none
    Description: What exists already. cdkd makes a bucket; stackrun bootstrap makes a bucket and its lock table
    AllowedValues: [none, bucket, bucket-and-table]
  StatePrefix:
    Type: String
    Default: cdkd
    Description: The folder of the state files in the state bucket
    AllowedPattern: "(?!stackrun(/|$))[A-Za-z0-9._-]+(/[A-Za-z0-9._-]+)*"
    ConstraintDescription: must be a key prefix outside stackrun/, with no slash at either end
  SlackSecret:
    Type: String
    Default: ""
    Description: The ARN of the Secrets Manager secret with Slack's settings. Empty means no Slack
    AllowedPattern: "(arn:aws[a-z-]*:secretsmanager:[a-z0-9-]+:[0-9]{12}:secret:[A-Za-z0-9/_+=.@-]+-[A-Za-z0-9]{6})?"
    ConstraintDescription: must be empty or a secret's whole ARN, which ends in a hyphen and six characters
  SlackConcurrency:
    Type: Number
    Default: 0
    Description: The most calls that the public Slack URL serves at once. 0 means no cap, as a new account cannot reserve any
    MinValue: 0
  ScrubMode:
    Type: String
    Default: audit
    Description: Whether the nightly scrub only reports secrets in state, also takes them out, or is off
    AllowedValues: [audit, repair, "off"]
  NightlyDrift:
    Type: String
    Default: "off"
    Description: Whether the night also reports drift, and whether its Slack message offers a revert for approval
    AllowedValues: ["off", report, ask-to-revert]
  ScrubTime:
    Type: String
    Default: "03:00"
    Description: When the nightly scrub starts, in UTC
    AllowedPattern: "([01][0-9]|2[0-3]):[0-5][0-9]"
    ConstraintDescription: must be a time of day such as 03:00
  LogRetentionDays:
    Type: Number
    Default: 90
    Description: How long the handlers' logs are kept
    AllowedValues: [7, 14, 30, 60, 90, 180, 365, 731, 1827, 3653]
  AlarmTopicArn:
    Type: String
    Default: ""
    Description: An SNS topic for the alarms. May be empty
    AllowedPattern: "(arn:aws[a-z-]*:sns:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]+)?"
    ConstraintDescription: must be empty or a topic's ARN

Rules:
  OneDeployRole:
    Assertions:
      - AssertDescription: Give exactly one of DeployRoleArn and DeployPolicyArn
        Assert: !Or
          - !And [!Equals [!Ref DeployRoleArn, ""], !Not [!Equals [!Ref DeployPolicyArn, ""]]]
          - !And [!Equals [!Ref DeployPolicyArn, ""], !Not [!Equals [!Ref DeployRoleArn, ""]]]

Conditions:
  DefaultBucketName: !Equals [!Ref StateBucketName, ""]
  CreateBucket: !Equals [!Ref ExistingState, none]
  CreateTable: !Not [!Equals [!Ref ExistingState, bucket-and-table]]
  CreateDeployRole: !Equals [!Ref DeployRoleArn, ""]
  UseSlack: !Not [!Equals [!Ref SlackSecret, ""]]
  CapSlack: !Not [!Equals [!Ref SlackConcurrency, "0"]]
  NotifyAlarms: !Not [!Equals [!Ref AlarmTopicArn, ""]]

Globals:
  Function:
    CodeUri: ../build/lambda # one bootstrap, which picks its handler from _HANDLER
    Runtime: provided.al2023
    Architectures: [arm64]
    MemorySize: 2048 # any handler may hold the largest plan
    Tracing: Active
    LoggingConfig:
      LogFormat: JSON
      LogGroup: !Ref LogGroup
    Environment:
      Variables:
        STACKRUN_ACCOUNT: !Ref AWS::AccountId
        STACKRUN_STATE_BUCKET: !GetAtt Bucket.Value
        STACKRUN_STATE_PREFIX: !Ref StatePrefix
        # Spelled out, because the state machine refers to the functions.
        STACKRUN_STATE_MACHINE: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${PipelineName}
        STACKRUN_APPROVAL: !Ref ApprovalPolicy
        STACKRUN_APPROVAL_TIMEOUT: !Sub ${ApprovalTimeoutHours}h
        STACKRUN_DEPLOY_ROLE: !If [CreateDeployRole, !GetAtt DeployRole.Arn, !Ref DeployRoleArn]
        STACKRUN_VAULT_KEY: !GetAtt VaultKey.Arn
        STACKRUN_SLACK_SECRET: !Ref SlackSecret

Resources:
  # Storage. State, leases and the key that opens the vaults outlive the stack.

  Bucket:
    Type: AWS::SSM::Parameter # gives the state bucket one name below, whether or not this stack creates it
    Properties:
      Type: String
      Description: !Sub The state bucket of the stackrun pipeline ${PipelineName}
      Value: !If [CreateBucket, !Ref StateBucket, !If [DefaultBucketName, !Sub "stackrun-state-${AWS::AccountId}", !Ref StateBucketName]]

  StateBucket:
    Type: AWS::S3::Bucket
    Condition: CreateBucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: !If [DefaultBucketName, !Sub "stackrun-state-${AWS::AccountId}", !Ref StateBucketName]
      VersioningConfiguration: {Status: Enabled}
      OwnershipControls:
        Rules: [{ObjectOwnership: BucketOwnerEnforced}]
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      LifecycleConfiguration:
        # Nothing under stackrun/stacks/ may expire: an open journal is the only record of a killed run.
        Rules:
          - Id: runs
            Status: Enabled
            Prefix: stackrun/runs/
            ExpirationInDays: 90
            NoncurrentVersionExpiration: {NoncurrentDays: 7}
          - Id: scratch
            Status: Enabled
            Prefix: stackrun/scratch/
            ExpirationInDays: 7
            NoncurrentVersionExpiration: {NoncurrentDays: 1}

  StateBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Condition: CreateBucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref StateBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TLSOnly
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt StateBucket.Arn, !Sub "${StateBucket.Arn}/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}

  LockTable:
    Type: AWS::DynamoDB::Table
    Condition: CreateTable
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !If [DefaultBucketName, !Sub "stackrun-state-${AWS::AccountId}-locks", !Sub "${StateBucketName}-locks"]
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{AttributeName: pk, AttributeType: S}]
      KeySchema: [{AttributeName: pk, KeyType: HASH}]
      TimeToLiveSpecification: {AttributeName: ttl, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  VaultKey:
    Type: AWS::KMS::Key
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: !Sub Encrypts the vaults of the stackrun pipeline ${PipelineName}
      EnableKeyRotation: true
      KeyPolicy:
        Version: "2012-10-17"
        Statement:
          - Sid: DeferToIAM
            Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:root"}
            Action: kms:*
            Resource: "*"

  InboxBucket:
    Type: AWS::S3::Bucket
    Properties:
      BucketName: !Sub ${PipelineName}-inbox-${AWS::AccountId}-${AWS::Region}
      VersioningConfiguration: {Status: Enabled}
      OwnershipControls:
        Rules: [{ObjectOwnership: BucketOwnerEnforced}]
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      NotificationConfiguration:
        EventBridgeConfiguration: {EventBridgeEnabled: true}
      LifecycleConfiguration:
        Rules:
          - Id: uploads
            Status: Enabled
            ExpirationInDays: 90 # as the records of runs do
            NoncurrentVersionExpiration: {NoncurrentDays: 90}
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}

  InboxBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref InboxBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TLSOnly
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt InboxBucket.Arn, !Sub "${InboxBucket.Arn}/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}

  LogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /stackrun/${PipelineName}
      RetentionInDays: !Ref LogRetentionDays

  # The state machine and its handlers.

  StateMachine:
    Type: AWS::Serverless::StateMachine
    Properties:
      Name: !Ref PipelineName
      Type: STANDARD
      DefinitionUri: ../statemachine/run.asl.json
      DefinitionSubstitutions:
        Partition: !Ref AWS::Partition
        PlanFunction: !GetAtt PlanFunction.Arn
        PromptWaitFunction: !GetAtt PromptWaitFunction.Arn
        LockFunction: !GetAtt LockFunction.Arn
        ApplyFunction: !GetAtt ApplyFunction.Arn
        RecreateFunction: !GetAtt RecreateFunction.Arn
        ChildrenFunction: !GetAtt ChildrenFunction.Arn
        RollbackFunction: !GetAtt RollbackFunction.Arn
        ImportFunction: !GetAtt ImportFunction.Arn
        ScrubFunction: !GetAtt ScrubFunction.Arn
        FinishFunction: !GetAtt FinishFunction.Arn
      Role: !GetAtt StateMachineRole.Arn
      Tracing: {Enabled: true}
      Tags: # how --pipeline finds the rest of an installation
        stackrun:inbox: !Ref InboxBucket
        stackrun:state-bucket: !GetAtt Bucket.Value
        stackrun:state-prefix: !Ref StatePrefix
        stackrun:approval: !Ref ApprovalPolicy

  TriggerFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${PipelineName}-trigger
      Description: Starts a run for an upload or a night's revert, and closes a run whose execution ended without finishing
      Handler: trigger
      Role: !GetAtt TriggerRole.Arn
      Timeout: 300
      EventInvokeConfig:
        MaximumRetryAttempts: 2
        DestinationConfig:
          OnFailure: {Type: SQS, Destination: !GetAtt DeadLetterQueue.Arn}

  PlanFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${PipelineName}-plan
      Description: Works out a run's steps, and which of its lanes may go on
      Handler: plan
      Role: !GetAtt PlanRole.Arn
      Timeout: 900

  PromptWaitFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${PipelineName}-promptwait
      Description: Stores the task token that an approver answers
      Handler: promptwait
      Role: !GetAtt PromptWaitRole.Arn
      Timeout: 300

  SlackFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${PipelineName}-slack
      Description: Answers a click on a message's button
      Handler: slack
      Role: !GetAtt SlackRole.Arn
      Timeout: 10
      MemorySize: 1024
      ReservedConcurrentExecutions: !If [CapSlack, !Ref SlackConcurrency, !Ref AWS::NoValue]

  SlackUrl:
    Type: AWS::Lambda::Url
    Condition: UseSlack
    Properties:
      TargetFunctionArn: !GetAtt SlackFunction.Arn
      AuthType: NONE # the handler checks Slack's signature

  SlackUrlPermission:
    Type: AWS::Lambda::Permission
    Condition: UseSlack
    Properties:
      FunctionName: !Ref SlackFunction
      Action: lambda:InvokeFunctionUrl
      Principal: "*"
      FunctionUrlAuthType: NONE

  SlackInvokePermission:
    Type: AWS::Lambda::Permission
    Condition: UseSlack
    Properties:
      FunctionName: !Ref SlackFunction
      Action: lambda:InvokeFunction
      Principal: "*"
      InvokedViaFunctionUrl: true

  LockFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${PipelineName}-lock
      Description: Takes the leases of a run's stacks
      Handler: lock
      Role: !GetAtt LockRole.Arn
      Timeout: 300

  ApplyFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${PipelineName}-apply
      Description: Creates, updates and deletes resources
      Handler: apply
      Role: !GetAtt ApplyRole.Arn
      Timeout: 900
      EphemeralStorage: {Size: 10240}

  RecreateFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${PipelineName}-recreate
      Description: Deletes a resource and creates it again
      Handler: recreate
      Role: !GetAtt RecreateRole.Arn
      Timeout: 900
      EphemeralStorage: {Size: 10240}

  ChildrenFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${PipelineName}-children
      Description: Restores what AWS removed with a recreated parent
      Handler: children
      Role: !GetAtt ChildrenRole.Arn
      Timeout: 900
      EphemeralStorage: {Size: 10240}

  RollbackFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${PipelineName}-rollback
      Description: Undoes the operations of a stack that failed
      Handler: rollback
      Role: !GetAtt RollbackRole.Arn
      Timeout: 900
      EphemeralStorage: {Size: 10240}

  ImportFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${PipelineName}-import
      Description: Records resources that exist already
      Handler: import
      Role: !GetAtt ImportRole.Arn
      Timeout: 900

  ScrubFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${PipelineName}-scrub
      Description: Finds secrets in state, and takes them out
      Handler: scrub
      Role: !GetAtt ScrubRole.Arn
      Timeout: 900

  FinishFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${PipelineName}-finish
      Description: Releases the leases and records the outcome
      Handler: finish
      Role: !GetAtt FinishRole.Arn
      Timeout: 300

  # The nightly scrub.

  NightMachine:
    Type: AWS::Serverless::StateMachine
    Properties:
      Name: !Sub ${PipelineName}-scrub
      Type: STANDARD
      DefinitionUri: ../statemachine/scrub.asl.json
      DefinitionSubstitutions:
        ScrubFunction: !GetAtt ScrubFunction.Arn
      Role: !GetAtt StateMachineRole.Arn
      Tracing: {Enabled: true}

  NightSchedule:
    Type: AWS::Scheduler::Schedule
    Properties:
      Description: !Sub Starts the nightly scrub of the stackrun pipeline ${PipelineName}
      ScheduleExpression: !Sub
        - cron(${Minute} ${Hour} * * ? *)
        - Hour: !Select [0, !Split [":", !Ref ScrubTime]]
          Minute: !Select [1, !Split [":", !Ref ScrubTime]]
      FlexibleTimeWindow: {Mode: "OFF"}
      Target:
        Arn: !Ref NightMachine
        RoleArn: !GetAtt ScheduleRole.Arn
        Input: !Sub '{"mode": "${ScrubMode}", "drift": "${NightlyDrift}"}'
        RetryPolicy: {MaximumEventAgeInSeconds: 3600, MaximumRetryAttempts: 10}
        DeadLetterConfig: {Arn: !GetAtt DeadLetterQueue.Arn}

  NightFailedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The nightly scrub failed. See its run in `stackrun runs list`.
      Namespace: AWS/States
      MetricName: ExecutionsFailed
      Dimensions: [{Name: StateMachineArn, Value: !Ref NightMachine}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [NotifyAlarms, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  NightFindings:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref LogGroup
      FilterPattern: '{ $.message = "the nightly scrub has findings" }'
      MetricTransformations:
        - MetricNamespace: !Sub stackrun/${PipelineName}
          MetricName: NightFindings
          MetricValue: $.findings

  NightFoundSecretAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The nightly scrub found a secret in state, or could not look for one. See its run in `stackrun runs list`.
      Namespace: !Sub stackrun/${PipelineName}
      MetricName: NightFindings
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching # so it clears, and each such night notifies anew
      AlarmActions: !If [NotifyAlarms, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  NightMissedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No nightly scrub has succeeded for 26 hours. It did not start, was stopped, or failed.
      Namespace: AWS/States
      MetricName: ExecutionsSucceeded
      Dimensions: [{Name: StateMachineArn, Value: !Ref NightMachine}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 26
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching # a machine that never runs reports nothing
      AlarmActions: !If [NotifyAlarms, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  # Events, and those that could not be handled.

  UploadRule:
    Type: AWS::Events::Rule
    Properties:
      Description: Starts a run for each archive in the inbox
      EventPattern:
        source: [aws.s3]
        detail-type: [Object Created]
        detail:
          bucket:
            name: [!Ref InboxBucket]
          object:
            key: [{suffix: {equals-ignore-case: .zip}}]
      Targets:
        - Id: trigger
          Arn: !GetAtt TriggerFunction.Arn
          DeadLetterConfig: {Arn: !GetAtt DeadLetterQueue.Arn}

  UploadPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref TriggerFunction
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt UploadRule.Arn

  EndedRule:
    Type: AWS::Events::Rule
    Properties:
      Description: Closes the record of a run whose execution did not succeed, and publishes its outcome or a night's
      EventPattern:
        source: [aws.states]
        detail-type: [Step Functions Execution Status Change]
        detail:
          stateMachineArn: [!Ref StateMachine, !Ref NightMachine]
          status: [ABORTED, TIMED_OUT, FAILED]
      Targets:
        - Id: trigger
          Arn: !GetAtt TriggerFunction.Arn
          DeadLetterConfig: {Arn: !GetAtt DeadLetterQueue.Arn}

  EndedPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref TriggerFunction
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt EndedRule.Arn

  RevertRule:
    Type: AWS::Events::Rule
    Properties:
      Description: Starts the runs that a click in a night's message has asked for
      EventPattern:
        source: [stackrun]
        detail-type: [Revert Requested]
        resources: [!Ref StateMachine]
      Targets:
        - Id: trigger
          Arn: !GetAtt TriggerFunction.Arn
          DeadLetterConfig: {Arn: !GetAtt DeadLetterQueue.Arn}

  RevertPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref TriggerFunction
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt RevertRule.Arn

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600 # 14 days, the most that SQS allows
      SqsManagedSseEnabled: true

  DeadLetterQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref DeadLetterQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DeadLetterQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn: [!GetAtt UploadRule.Arn, !GetAtt EndedRule.Arn, !GetAtt RevertRule.Arn]

  DeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: An upload, a click or the schedule started no run, or a stopped run was not closed. The event is in the dead-letter queue.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName}]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore # an idle queue stops reporting, which must not clear the alarm
      AlarmActions: !If [NotifyAlarms, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  # Roles.

  StateMachineRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: states.amazonaws.com}
            Action: sts:AssumeRole
            Condition:
              StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}
      Policies:
        - PolicyName: invoke
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource:
                  - !GetAtt PlanFunction.Arn
                  - !GetAtt PromptWaitFunction.Arn
                  - !GetAtt LockFunction.Arn
                  - !GetAtt ApplyFunction.Arn
                  - !GetAtt RecreateFunction.Arn
                  - !GetAtt ChildrenFunction.Arn
                  - !GetAtt RollbackFunction.Arn
                  - !GetAtt ImportFunction.Arn
                  - !GetAtt ScrubFunction.Arn
                  - !GetAtt FinishFunction.Arn
              - Effect: Allow
                Action: [xray:PutTraceSegments, xray:PutTelemetryRecords, xray:GetSamplingRules, xray:GetSamplingTargets]
                Resource: "*"

  ScheduleRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: scheduler.amazonaws.com}
            Action: sts:AssumeRole
            Condition:
              StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}
      Policies:
        - PolicyName: start
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: states:StartExecution
                Resource: !Ref NightMachine
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt DeadLetterQueue.Arn

  DeployRole:
    Type: AWS::IAM::Role
    Condition: CreateDeployRole
    Properties:
      Description: !Sub Makes the resource calls of the stackrun pipeline ${PipelineName}
      ManagedPolicyArns: [!Ref DeployPolicyArn]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              AWS:
                - !GetAtt ApplyRole.Arn
                - !GetAtt RecreateRole.Arn
                - !GetAtt ChildrenRole.Arn
                - !GetAtt RollbackRole.Arn
                - !GetAtt ImportRole.Arn
          # Within one account this statement alone admits a role, so a condition on the caller would not bind it.
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              AWS: [!GetAtt PlanRole.Arn, !GetAtt ScrubRole.Arn]
            Condition:
              StringEquals: {sts:RoleSessionName: stackrun-read-only}

  # The deploy role creates a region's repository when it first needs it. One that `stackrun bootstrap` has made is used as it is.
  PushImagesPolicy:
    Type: AWS::IAM::Policy
    Condition: CreateDeployRole
    Properties:
      PolicyName: push-images
      Roles: [!Ref DeployRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - ecr:CreateRepository
              - ecr:TagResource
              - ecr:GetRepositoryPolicy
              - ecr:SetRepositoryPolicy
              - ecr:DescribeImages
              - ecr:BatchCheckLayerAvailability
              - ecr:InitiateLayerUpload
              - ecr:UploadLayerPart
              - ecr:CompleteLayerUpload
              - ecr:PutImage
              - ecr:BatchGetImage
              - ecr:GetDownloadUrlForLayer
            Resource: !Sub arn:${AWS::Partition}:ecr:*:${AWS::AccountId}:repository/stackrun-assets-${AWS::AccountId}-*
          - Effect: Allow
            Action: ecr:GetAuthorizationToken
            Resource: "*"

  # Whatever DeployPolicyArn allows, a template must not reach the pipeline that judges it.
  KeepOutOfPipelinePolicy:
    Type: AWS::IAM::Policy
    Condition: CreateDeployRole
    Properties:
      PolicyName: keep-out-of-the-pipeline
      Roles: [!Ref DeployRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Action: "*"
            Resource:
              - !If [UseSlack, !Ref SlackSecret, !Ref AWS::NoValue]
              - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}
              - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/${StatePrefix}/*
              - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/runs/*
              - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/stacks/*
              - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/policy/*
              - !GetAtt InboxBucket.Arn
              - !Sub ${InboxBucket.Arn}/*
              - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Bucket.Value}-locks
              - !GetAtt VaultKey.Arn
              - !Ref StateMachine
              - !Ref NightMachine
              - !Sub ${TriggerFunction.Arn}*
              - !Sub ${PlanFunction.Arn}*
              - !Sub ${PromptWaitFunction.Arn}*
              - !Sub ${SlackFunction.Arn}*
              - !Sub ${LockFunction.Arn}*
              - !Sub ${ApplyFunction.Arn}*
              - !Sub ${RecreateFunction.Arn}*
              - !Sub ${ChildrenFunction.Arn}*
              - !Sub ${RollbackFunction.Arn}*
              - !Sub ${ImportFunction.Arn}*
              - !Sub ${ScrubFunction.Arn}*
              - !Sub ${FinishFunction.Arn}*
              - !GetAtt TriggerRole.Arn
              - !GetAtt PlanRole.Arn
              - !GetAtt PromptWaitRole.Arn
              - !GetAtt SlackRole.Arn
              - !GetAtt LockRole.Arn
              - !GetAtt ApplyRole.Arn
              - !GetAtt RecreateRole.Arn
              - !GetAtt ChildrenRole.Arn
              - !GetAtt RollbackRole.Arn
              - !GetAtt ImportRole.Arn
              - !GetAtt ScrubRole.Arn
              - !GetAtt FinishRole.Arn
              - !GetAtt StateMachineRole.Arn
              - !GetAtt ScheduleRole.Arn
              - !GetAtt DeployRole.Arn
              - !Ref UploaderPolicy
              - !Ref AppUploaderPolicy
              - !Ref ApproverPolicy
              # A target may trust this whole account, and the policy file decides which app reaches it.
              - !Sub arn:${AWS::Partition}:iam::*:role/stackrun-state-????????????
              - !Sub arn:${AWS::Partition}:iam::*:role/stackrun-deploy-????????????
          # A migration has CloudFormation read a template from the bucket's scratch folder.
          - Effect: Deny
            Action: [s3:Put*, s3:Delete*]
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/*

  TriggerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      # Inline, because Lambda checks it when the failure destination is set.
      Policies:
        - PolicyName: dead-letters
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt DeadLetterQueue.Arn

  PlanRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]

  PromptWaitRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]

  SlackRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]

  LockRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]

  ApplyRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]

  RecreateRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]

  ChildrenRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]

  RollbackRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]

  ImportRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]

  ScrubRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]

  FinishRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]

  # What the handlers may do: one policy per ability. engine/e2e/ships holds these against the calls of real runs.

  BasePolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: base
      Roles:
        - !Ref TriggerRole
        - !Ref PlanRole
        - !Ref PromptWaitRole
        - !Ref SlackRole
        - !Ref LockRole
        - !Ref ApplyRole
        - !Ref RecreateRole
        - !Ref ChildrenRole
        - !Ref RollbackRole
        - !Ref ImportRole
        - !Ref ScrubRole
        - !Ref FinishRole
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !GetAtt LogGroup.Arn
          # X-Ray has no resource-level permissions.
          - Effect: Allow
            Action: [xray:PutTraceSegments, xray:PutTelemetryRecords]
            Resource: "*"
          # Without ListBucket, S3 answers 403 for a key that is only absent.
          - Effect: Allow
            Action: [s3:GetBucketLocation, s3:ListBucket]
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/runs/*

  WriteRecordsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: write-records
      Roles: [!Ref TriggerRole, !Ref PlanRole, !Ref PromptWaitRole, !Ref LockRole, !Ref ApplyRole, !Ref FinishRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:PutObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/runs/*/run.json

  WritePagesPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: write-pages
      Roles: [!Ref TriggerRole, !Ref PromptWaitRole, !Ref LockRole, !Ref FinishRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:PutObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/runs/*/report.html

  WritePlansPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: write-plans
      Roles: [!Ref PlanRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:PutObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/runs/*/plans/*

  WriteLanesPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: write-lanes
      Roles: [!Ref ApplyRole, !Ref RecreateRole, !Ref ChildrenRole, !Ref RollbackRole, !Ref ImportRole, !Ref ScrubRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:PutObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/runs/*/lanes/*

  ReadInboxPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: read-inbox
      Roles:
        - !Ref TriggerRole
        - !Ref PlanRole
        - !Ref ApplyRole
        - !Ref RecreateRole
        - !Ref ChildrenRole
        - !Ref RollbackRole
        - !Ref ImportRole
        - !Ref ScrubRole
        - !Ref FinishRole
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:GetObjectVersion
            Resource: !Sub ${InboxBucket.Arn}/*
          - Effect: Allow
            Action: [s3:ListBucket, s3:ListBucketVersions]
            Resource: !GetAtt InboxBucket.Arn

  ReadStatePolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: read-state
      Roles:
        - !Ref FinishRole
        - !Ref PlanRole
        - !Ref LockRole
        - !Ref ApplyRole
        - !Ref RecreateRole
        - !Ref ChildrenRole
        - !Ref RollbackRole
        - !Ref ImportRole
        - !Ref ScrubRole
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/${StatePrefix}/*

  # A gc must know what the stacks of every state prefix use.
  ReadAllStatePolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: read-all-state
      Roles: [!Ref PlanRole, !Ref ApplyRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/*/state.json

  ReadJournalsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: read-journals
      Roles:
        - !Ref PlanRole
        - !Ref ApplyRole
        - !Ref RecreateRole
        - !Ref ChildrenRole
        - !Ref RollbackRole
        - !Ref ImportRole
        - !Ref ScrubRole
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/stacks/*
          # Another pipeline on this bucket seals vaults with its own key.
          - Effect: Allow
            Action: kms:Decrypt
            Resource: !Sub arn:${AWS::Partition}:kms:${AWS::Region}:${AWS::AccountId}:key/*
            Condition:
              StringEquals: {kms:ViaService: !Sub "s3.${AWS::Region}.amazonaws.com"}
              StringLike:
                kms:EncryptionContext:aws:s3:arn:
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/stacks/*
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value} # with S3 Bucket Keys

  # The night finds its accounts there.
  ReadRulesPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: read-rules
      Roles: [!Ref PlanRole, !Ref LockRole, !Ref ScrubRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/policy/*

  # A receipt shows that an answer came from Slack, so nobody else may write one.
  WriteReceiptsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: write-receipts
      Roles: [!Ref SlackRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:PutObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/runs/*/clicks/*

  ReadAssetMarkerPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: read-asset-marker
      Roles: [!Ref PlanRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # cdkd names its asset bucket here.
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/cdkd-bootstrap/*

  WriteStatePolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: write-state
      Roles: [!Ref ApplyRole, !Ref RecreateRole, !Ref ChildrenRole, !Ref RollbackRole, !Ref ImportRole, !Ref ScrubRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:PutObject, s3:DeleteObject]
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/${StatePrefix}/*

  WriteIndexPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: write-index
      Roles: [!Ref FinishRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:PutObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/${StatePrefix}/_index/*

  WriteJournalsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: write-journals
      Roles: [!Ref ApplyRole, !Ref RecreateRole, !Ref ChildrenRole, !Ref RollbackRole, !Ref ImportRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:PutObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/stacks/*
          - Effect: Allow
            Action: kms:GenerateDataKey
            Resource: !GetAtt VaultKey.Arn
          - Effect: Allow
            Action: s3:ListBucketVersions
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}
          - Effect: Allow
            Action: s3:DeleteObjectVersion
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/stacks/*

  HearCustomResourcesPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: hear-custom-resources
      Roles: [!Ref ApplyRole, !Ref RecreateRole, !Ref ChildrenRole, !Ref RollbackRole, !Ref ImportRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObjectVersion]
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/scratch/*

  KeepTemplatesPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: keep-templates
      Roles: [!Ref FinishRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/stacks/*/templates.json

  ReadHistoryPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: read-history
      Roles: [!Ref PlanRole, !Ref ScrubRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:ListBucketVersions
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}
          - Effect: Allow
            Action: s3:GetObjectVersion
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/${StatePrefix}/*

  ScrubPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: scrub
      Roles: [!Ref ScrubRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:DeleteObjectVersion
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/${StatePrefix}/*
          - Effect: Allow
            Action: s3:PutObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/runs/????????-??????-night-*
          # What earlier nights found of drift.
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject]
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/night/*

  # For the night, for a stack that has only a journal, and for a namesake under another state prefix.
  ListLeasesPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: list-leases
      Roles: [!Ref PlanRole, !Ref ApplyRole, !Ref RollbackRole, !Ref ScrubRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:Scan
            Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Bucket.Value}-locks

  PurgeJournalsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: purge-journals
      Roles: [!Ref FinishRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:ListBucketVersions
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}
          - Effect: Allow
            Action: s3:DeleteObjectVersion
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/stacks/*/journal/*

  ReadAnswersPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: read-answers
      Roles:
        - !Ref TriggerRole
        - !Ref PlanRole
        - !Ref PromptWaitRole
        - !Ref SlackRole
        - !Ref LockRole
        - !Ref ApplyRole
        - !Ref RecreateRole
        - !Ref ChildrenRole
        - !Ref RollbackRole
        - !Ref ImportRole
        - !Ref ScrubRole
        - !Ref FinishRole
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:GetItem
            Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Bucket.Value}-locks
            Condition:
              ForAllValues:StringLike: {dynamodb:LeadingKeys: ["run#*"]}

  WriteAnswersPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: write-answers
      Roles: [!Ref TriggerRole, !Ref PlanRole, !Ref PromptWaitRole, !Ref SlackRole, !Ref LockRole, !Ref FinishRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:UpdateItem
            Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Bucket.Value}-locks
            Condition:
              ForAllValues:StringLike: {dynamodb:LeadingKeys: ["run#*"]}

  ReadLeasesPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: read-leases
      Roles: [!Ref PlanRole, !Ref PromptWaitRole, !Ref LockRole, !Ref ApplyRole, !Ref ScrubRole, !Ref FinishRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:GetItem
            Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Bucket.Value}-locks
            Condition:
              ForAllValues:StringLike: {dynamodb:LeadingKeys: ["stack#*"]}

  WriteLeasesPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: write-leases
      Roles:
        - !Ref PlanRole
        - !Ref LockRole
        - !Ref ApplyRole
        - !Ref RecreateRole
        - !Ref ChildrenRole
        - !Ref RollbackRole
        - !Ref ImportRole
        - !Ref ScrubRole
        - !Ref FinishRole
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:UpdateItem
            Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Bucket.Value}-locks
            Condition:
              ForAllValues:StringLike: {dynamodb:LeadingKeys: ["stack#*"]}

  ReadExportClaimsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: read-export-claims
      Roles: [!Ref PlanRole, !Ref LockRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:GetItem
            Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Bucket.Value}-locks
            Condition:
              ForAllValues:StringLike: {dynamodb:LeadingKeys: ["export#*"]}

  ClaimExportsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: claim-exports
      Roles: [!Ref LockRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:UpdateItem
            Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Bucket.Value}-locks
            Condition:
              ForAllValues:StringLike: {dynamodb:LeadingKeys: ["export#*"]}

  ReserveNamesPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: reserve-names
      Roles: [!Ref ApplyRole, !Ref RecreateRole, !Ref ChildrenRole, !Ref RollbackRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:UpdateItem]
            Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Bucket.Value}-locks
            Condition:
              ForAllValues:StringLike: {dynamodb:LeadingKeys: ["thing#*", "stack#*"]}

  StartRunsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: start-runs
      Roles: [!Ref TriggerRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: states:StartExecution
            Resource: !Ref StateMachine

  EndWaitsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: end-waits
      Roles: [!Ref PlanRole, !Ref PromptWaitRole, !Ref SlackRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # AWS documents no resource for this action. The task token names the run.
          - Effect: Allow
            Action: states:SendTaskSuccess
            Resource: "*"

  CheckHoldersPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: check-holders
      Roles: [!Ref LockRole, !Ref ScrubRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # A lease may be held by another pipeline that shares the bucket.
          - Effect: Allow
            Action: states:DescribeExecution
            Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:execution:*

  CountLanesPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: count-lanes
      Roles: [!Ref LockRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # It gives the limit on concurrent functions, and has no resource-level permissions.
          - Effect: Allow
            Action: lambda:GetAccountSettings
            Resource: "*"

  PublishEventsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: publish-events
      Roles: [!Ref TriggerRole, !Ref SlackRole, !Ref ScrubRole, !Ref FinishRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: events:PutEvents
            Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
            Condition:
              ForAllValues:StringEquals: {events:source: [stackrun]}

  MarkPublishedPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: mark-published
      Roles: [!Ref TriggerRole, !Ref FinishRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:PutObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/runs/*/published*.json

  NoteNightsMessagePolicy:
    Type: AWS::IAM::Policy
    Condition: UseSlack
    Properties:
      PolicyName: note-nights-message
      Roles: [!Ref ScrubRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:UpdateItem
            Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Bucket.Value}-locks
            Condition:
              ForAllValues:StringLike: {dynamodb:LeadingKeys: ["run#????????-??????-night-*"]}

  ReadSlackSettingsPolicy:
    Type: AWS::IAM::Policy
    Condition: UseSlack
    Properties:
      PolicyName: read-slack-settings
      Roles: [!Ref TriggerRole, !Ref PromptWaitRole, !Ref SlackRole, !Ref LockRole, !Ref ScrubRole, !Ref FinishRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Ref SlackSecret

  LookAtResourcesPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: look-at-resources
      Roles: [!Ref PlanRole, !Ref ScrubRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # The handler narrows a session of this name with a read-only session policy.
          - Effect: Allow
            Action: sts:AssumeRole
            Resource: !If [CreateDeployRole, !GetAtt DeployRole.Arn, !Ref DeployRoleArn]
            Condition:
              StringEquals: {sts:RoleSessionName: stackrun-read-only}

  ChangeResourcesPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: change-resources
      Roles: [!Ref ApplyRole, !Ref RecreateRole, !Ref ChildrenRole, !Ref RollbackRole, !Ref ImportRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Resource: !If [CreateDeployRole, !GetAtt DeployRole.Arn, !Ref DeployRoleArn]

  # Any account may be named, since each admits this one only by creating these roles. See infra/account.yaml.

  ReachTargetsStatePolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: reach-targets-state
      Roles:
        - !Ref PlanRole
        - !Ref PromptWaitRole
        - !Ref LockRole
        - !Ref ApplyRole
        - !Ref RecreateRole
        - !Ref ChildrenRole
        - !Ref RollbackRole
        - !Ref ImportRole
        - !Ref ScrubRole
        - !Ref FinishRole
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Resource: !Sub arn:${AWS::Partition}:iam::*:role/stackrun-state-${AWS::AccountId}

  LookAtTargetsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: look-at-targets
      Roles: [!Ref PlanRole, !Ref ScrubRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Across accounts the caller's own policy must allow it too, so this condition binds.
          - Effect: Allow
            Action: sts:AssumeRole
            Resource: !Sub arn:${AWS::Partition}:iam::*:role/stackrun-deploy-${AWS::AccountId}
            Condition:
              StringEquals: {sts:RoleSessionName: stackrun-read-only}

  ChangeTargetsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: change-targets
      Roles: [!Ref ApplyRole, !Ref RecreateRole, !Ref ChildrenRole, !Ref RollbackRole, !Ref ImportRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Resource: !Sub arn:${AWS::Partition}:iam::*:role/stackrun-deploy-${AWS::AccountId}

  # Policies for people and CI. The installer attaches them.

  UploaderPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Upload any app to this stackrun pipeline, and follow runs
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:PutObject, s3:AbortMultipartUpload]
            Resource: # IAM has no way to ignore case
              - !Sub ${InboxBucket.Arn}/*.zip
              - !Sub ${InboxBucket.Arn}/*.ziP
              - !Sub ${InboxBucket.Arn}/*.zIp
              - !Sub ${InboxBucket.Arn}/*.zIP
              - !Sub ${InboxBucket.Arn}/*.Zip
              - !Sub ${InboxBucket.Arn}/*.ZiP
              - !Sub ${InboxBucket.Arn}/*.ZIp
              - !Sub ${InboxBucket.Arn}/*.ZIP
          - Effect: Allow
            Action: states:ListTagsForResource
            Resource: !Ref StateMachine
          - Effect: Allow
            Action: [s3:GetBucketLocation, s3:ListBucket]
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/runs/*

  AppUploaderPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Upload the app that the holder's tag stackrun-app names, and follow only its runs
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:PutObject, s3:AbortMultipartUpload]
            Resource: !Sub ${InboxBucket.Arn}/${!aws:PrincipalTag/stackrun-app}/*
          - Effect: Allow
            Action: states:ListTagsForResource
            Resource: !Ref StateMachine
          - Effect: Allow
            Action: [s3:GetBucketLocation, s3:ListBucket]
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}
          # A run's id is 26 characters, a hyphen, and its app.
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/runs/????????-??????-??????????-${!aws:PrincipalTag/stackrun-app}/*

  ApproverPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Follow, approve, reject, cancel and freeze the runs of this stackrun pipeline
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:UpdateItem]
            Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Bucket.Value}-locks
            Condition:
              ForAllValues:StringLike: {dynamodb:LeadingKeys: ["run#*"]}
          # AWS documents no resource for this action. The task token names the run.
          - Effect: Allow
            Action: states:SendTaskSuccess
            Resource: "*"
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject]
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/policy/*/freezes.json
          - Effect: Allow
            Action: states:ListTagsForResource
            Resource: !Ref StateMachine
          - Effect: Allow
            Action: [s3:GetBucketLocation, s3:ListBucket]
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/runs/*

Outputs:
  InboxBucket:
    Description: Upload <app>/<anything>.zip here to start a run
    Value: !Ref InboxBucket
  StateBucket:
    Description: Holds state and the records of runs
    Value: !GetAtt Bucket.Value
  StateMachineArn:
    Description: The pipeline
    Value: !Ref StateMachine
  NightMachineArn:
    Description: The nightly scrub
    Value: !Ref NightMachine
  SlackCallbackUrl:
    Condition: UseSlack
    Description: The Request URL of the Slack app
    Value: !GetAtt SlackUrl.FunctionUrl
  DeployRoleArn:
    Description: The role that makes every resource call
    Value: !If [CreateDeployRole, !GetAtt DeployRole.Arn, !Ref DeployRoleArn]
  DeployRolePrincipals:
    Description: The roles that a deploy role of your own must trust
    Value: !Sub ${PlanRole.Arn},${ApplyRole.Arn},${RecreateRole.Arn},${ChildrenRole.Arn},${RollbackRole.Arn},${ImportRole.Arn},${ScrubRole.Arn}
  ReadOnlyPrincipals:
    Description: Those among them that it should trust only for the session name stackrun-read-only
    Value: !Sub ${PlanRole.Arn},${ScrubRole.Arn}
  TargetPrincipals:
    Description: The roles that reach other accounts, for --trust-principal there
    Value: !Sub ${PlanRole.Arn},${PromptWaitRole.Arn},${LockRole.Arn},${ApplyRole.Arn},${RecreateRole.Arn},${ChildrenRole.Arn},${RollbackRole.Arn},${ImportRole.Arn},${ScrubRole.Arn},${FinishRole.Arn}
  UploaderPolicyArn:
    Description: Attach to whoever may upload
    Value: !Ref UploaderPolicy
  AppUploaderPolicyArn:
    Description: Attach to whoever may upload only the app that their tag stackrun-app names
    Value: !Ref AppUploaderPolicy
  ApproverPolicyArn:
    Description: Attach to whoever may approve
    Value: !Ref ApproverPolicy
  VaultKeyArn:
    Description: Encrypts the secrets that cannot be fetched again
    Value: !GetAtt VaultKey.Arn
  DeadLetterQueueUrl:
    Description: Holds the events that could not be handled
    Value: !Ref DeadLetterQueue
