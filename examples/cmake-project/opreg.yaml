wheel_name: my_ops
wheel_version: "1.0.0"
