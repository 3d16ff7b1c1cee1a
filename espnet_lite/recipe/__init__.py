"""What the recipe driver needs: stage records, jobs, and the steps that join several parts."""
