package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/io/store"
	_ "github.com/batchdedup/batchdedup/io/store/clouds" // links S3, Google Cloud Storage and Azure
)

// addStorageFlags gives every command the flags that say how to reach a bucket.
func addStorageFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.Var(bucketList(store.PublicBucketsVariable), "public-bucket", "Reach this `BUCKET` without credentials. May be repeated.")
	flags.Var(bucketList(store.RequesterPaysVariable), "requester-pays", "Accept the charges of this S3 `BUCKET`. May be repeated.")
}

// A bucketList is a flag that adds to the environment variable of this name.
// Every store reads it there, and so do the processes that this one starts.
type bucketList string

func (l bucketList) String() string { return "" }

func (l bucketList) Type() string { return "stringArray" }

func (l bucketList) Set(value string) error {
	name := strings.TrimSuffix(strings.TrimPrefix(value, "s3://"), "/")
	if name == "" || strings.HasPrefix(name, "-") || strings.ContainsAny(name, "/: ") {
		return errors.New("give the name of a bucket, such as commoncrawl")
	}
	return os.Setenv(string(l), strings.TrimPrefix(os.Getenv(string(l))+","+name, ","))
}
